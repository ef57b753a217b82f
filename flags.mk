# What every Makefile here builds with.

VERSION := $(shell sed -n 's/^__version__ = "\(.*\)"/\1/p' $(dir $(lastword $(MAKEFILE_LIST)))sdk/python/gpuspan/_version.py)

# go-nvml wraps every deprecated NVML call, and the compiler would warn of each.
ifeq ($(filter -Wno-deprecated-declarations,$(CGO_CFLAGS)),)
  export CGO_CFLAGS := $(or $(CGO_CFLAGS),-O2 -g) -Wno-deprecated-declarations
endif

# With Go's own resolver, only NVIDIA's bindings depend on the C compiler. So make, make dist and
# ocb share nearly all of Go's cache.
GO_BUILD_FLAGS := -trimpath -tags=netgo,osusergo
# Binding is lazy, because NVML's symbols exist only once a driver is loaded.
GO_LINK_FLAGS := -ldflags='-s -w -extldflags=-Wl,-z,lazy -X github.com/gpuspan/gpuspan/internal/version.stamped=$(VERSION)'
