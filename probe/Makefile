# all       lib/libgpuspan.so, lib/libgpuspan_shim.so and lib/gpuspan-pm. Needs no CUDA toolkit.
# standin   build/standin/: a libcuda, a libcupti and `play`, a scripted program for them.
#           With SANITIZE=address or thread, all of that and a probe in build/standin-address/ or -thread/.
# abi       checks src/abi/ against NVIDIA's headers in CUDA_INCLUDE.
# lint      clang-format and clang-tidy.

include ../flags.mk

# Where lib/ and build/ go.
DESTINATION := $(abspath ..)
CXXFLAGS ?= -O2 -g1
CFLAGS ?= -O2 -g1

WARNINGS := -Wall -Wextra -Wshadow -Wconversion
PROBE_FLAGS := -std=c++17 $(WARNINGS) -Isrc -Iinclude -Ishim -DGPUSPAN_VERSION='"$(VERSION)"'
SHIM_FLAGS := -std=gnu11 $(WARNINGS) -D_GNU_SOURCE
# nodelete: CUPTI, NVTX and exiting threads keep pointers into the library.
SHARED := -shared -pthread -Wl,--as-needed,-z,nodelete,-z,relro,-z,now,--gc-sections

ifdef SANITIZE
  STANDIN := $(DESTINATION)/build/standin-$(SANITIZE)
  OBJECTS := $(STANDIN)/objects
  PROBE := $(STANDIN)/libgpuspan.so
  HEADERS := $(OBJECTS)/standard_headers.h
  override CXXFLAGS := -O1 -g1 -fsanitize=$(SANITIZE)
  ifeq ($(SANITIZE),address)
    override CXXFLAGS += -fsanitize=undefined -fno-sanitize-recover=all
  endif
else
  STANDIN := $(DESTINATION)/build/standin
  OBJECTS := $(DESTINATION)/build/probe
  PROBE := $(DESTINATION)/lib/libgpuspan.so
  RUNTIME := -static-libstdc++ -static-libgcc -Wl,-z,defs
endif
SHIM := $(DESTINATION)/lib/libgpuspan_shim.so

SOURCES := $(wildcard src/*.cpp src/*/*.cpp)
SHIM_SOURCES := $(wildcard shim/*.c)
ABI_TESTS := $(wildcard test/abi*.cpp)
objects = $(patsubst %.cpp,$(OBJECTS)/%.o,$(1))

.PHONY: all standin abi lint
.DELETE_ON_ERROR:

all: $(PROBE) $(SHIM)

COMPILE = $(CXX) $(PROBE_FLAGS) $(CXXFLAGS) -fPIC -fvisibility=hidden -ffunction-sections

$(OBJECTS)/%.o: %.cpp | $(HEADERS)
	@mkdir -p $(@D)
	$(COMPILE) $(addprefix -include ,$(HEADERS)) -MMD -MP -c $< -o $@

# The compiler takes the precompiled header where its flags allow, and else the copy beside it.
$(OBJECTS)/standard_headers.h: test/standard_headers.h
	@mkdir -p $(@D)
	$(COMPILE) -x c++-header $< -o $@.gch
	cp $< $@

# src/python/interpreter.h says why.
$(call objects,$(wildcard src/python/*.cpp) src/sites/modules.cpp): private PROBE_FLAGS += -fno-exceptions

$(call objects,src/facts.cpp): ../sdk/python/gpuspan/_version.py

$(PROBE): $(call objects,$(SOURCES)) exports.map
	@mkdir -p $(@D)
	$(CXX) $(CXXFLAGS) $(LDFLAGS) $(SHARED) $(RUNTIME) -Wl,-soname,libgpuspan.so,--version-script=exports.map \
	  $(filter %.o,$^) -ldl -o $@

# Its dlsym must end in a jump, whatever CFLAGS says.
$(SHIM): $(SHIM_SOURCES) $(wildcard shim/*.h)
	@mkdir -p $(@D)
	$(CC) $(SHIM_FLAGS) $(CFLAGS) -O2 -foptimize-sibling-calls -fPIC -fvisibility=hidden $(LDFLAGS) $(SHARED) \
	  $(SHIM_SOURCES) -ldl -o $@

standin: all $(addprefix $(STANDIN)/,libcuda.so.1 libcupti.so.13 libcupti-old.so play profiler.so limiter.so nsight.so cubin_test)

$(STANDIN)/libcuda.so.1: $(call objects,$(wildcard standin/cuda*.cpp))
	@mkdir -p $(@D)
	$(CXX) $(CXXFLAGS) $(SHARED) -Wl,-soname,$(@F),-Bsymbolic-functions $^ -ldl -o $@

$(STANDIN)/libcupti.so.13: $(call objects,standin/cupti.cpp standin/range_profiler.cpp) $(STANDIN)/libcuda.so.1
	$(CXX) $(CXXFLAGS) $(SHARED) -Wl,-soname,$(@F) $^ -o $@

# As before there was a range profiler.
$(STANDIN)/libcupti-old.so: $(call objects,standin/cupti.cpp) $(STANDIN)/libcuda.so.1
	$(CXX) $(CXXFLAGS) $(SHARED) $^ -o $@

$(STANDIN)/profiler.so: $(call objects,standin/profiler.cpp) $(STANDIN)/libcupti.so.13
	$(CXX) $(CXXFLAGS) $(SHARED) -Wl,-rpath,'$$ORIGIN' $^ -ldl -o $@

$(STANDIN)/limiter.so: $(call objects,standin/limiter.cpp)
	$(CXX) $(CXXFLAGS) $(SHARED) $^ -ldl -o $@

$(STANDIN)/nsight.so: $(call objects,standin/nsight.cpp)
	$(CXX) $(CXXFLAGS) $(SHARED) $^ -o $@

$(STANDIN)/play: $(call objects,$(wildcard standin/play*.cpp)) $(STANDIN)/libcuda.so.1
	$(CXX) $(CXXFLAGS) -pthread -rdynamic -Wl,-rpath,'$$ORIGIN' $^ -ldl -o $@

$(STANDIN)/cubin_test: $(call objects,test/cubin_test.cpp src/code/cubin.cpp src/stream/wire.cpp)
	@mkdir -p $(@D)
	$(CXX) $(CXXFLAGS) $^ -o $@

abi:
	$(if $(CUDA_INCLUDE),,$(error set CUDA_INCLUDE to the folder that holds cupti.h, cuda.h and nvtx3/))
	$(CXX) $(PROBE_FLAGS) -isystem $(CUDA_INCLUDE) -fsyntax-only $(ABI_TESTS)

# test/abi*.cpp need NVIDIA's headers, so they are tidied only with CUDA_INCLUDE.
TIDIED := $(SOURCES) $(wildcard standin/*.cpp fuzz/*.cpp) test/cubin_test.cpp $(if $(CUDA_INCLUDE),$(ABI_TESTS))

# clang-tidy may be installed without clang's own stddef.h.
TIDY_FLAGS = -idirafter $(shell $(CC) -print-file-name=include)

# In C a comparison is an int, so every bool in the shim comes from an implicit conversion.
lint: $(addprefix tidy/,$(TIDIED))
	clang-format --dry-run --Werror $$(find . -name '*.cpp' -o -name '*.[ch]')
	clang-tidy --quiet --checks=-readability-implicit-bool-conversion $(SHIM_SOURCES) -- $(SHIM_FLAGS) $(TIDY_FLAGS)

tidy/%:
	clang-tidy --quiet $* -- $(PROBE_FLAGS) $(TIDY_FLAGS) $(if $(CUDA_INCLUDE),-isystem $(CUDA_INCLUDE))

include pm/pm.mk

-include $(wildcard $(OBJECTS)/*/*.d $(OBJECTS)/*/*/*.d)
