# The PM sampling helper, its stand-in and its checks. ../Makefile includes this.

PM := $(DESTINATION)/lib/gpuspan-pm
PM_STANDIN := $(DESTINATION)/build/standin-pm
PM_SOURCES := $(filter-out %_test.cpp,$(wildcard pm/*.cpp))

.PHONY: pm-standin pm-abi

ifndef SANITIZE
all: $(PM)
endif

$(PM): $(call objects,$(PM_SOURCES) src/cuda/cupti_search.cpp src/cuda/clock.cpp src/os/os.cpp)
	@mkdir -p $(@D)
	$(CXX) $(CXXFLAGS) $(LDFLAGS) -pthread -Wl,--as-needed,-z,relro,-z,now,--gc-sections $(RUNTIME) $^ -ldl -o $@

pm-standin: $(PM) $(addprefix $(PM_STANDIN)/,libcuda.so.1 libcupti.so.13)

$(PM_STANDIN)/libcuda.so.1: $(call objects,pm/standin/cuda.cpp)
$(PM_STANDIN)/libcupti.so.13: $(call objects,pm/standin/cupti.cpp)
$(PM_STANDIN)/libcuda.so.1 $(PM_STANDIN)/libcupti.so.13:
	@mkdir -p $(@D)
	$(CXX) $(CXXFLAGS) $(SHARED) -Wl,-soname,$(@F) $^ -o $@

abi: pm-abi
pm-abi:
	$(if $(CUDA_INCLUDE),$(CXX) $(PROBE_FLAGS) -isystem $(CUDA_INCLUDE) -fsyntax-only pm/abi_test.cpp)

lint: $(addprefix tidy/,$(PM_SOURCES) $(wildcard pm/standin/*.cpp))
