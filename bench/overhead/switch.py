"""Switches `mode: light` or `sampled` on and off inside the process that it traces.

Two processes can differ by as much as these modes cost, so they are best compared with the same process untraced.
"""

import ctypes
import enum
from collections.abc import Iterator
from pathlib import Path

import numpy

# The driver's other functions are called only a few times in a step, and keep their wrappers.
LAUNCHES = (b"cuLaunchKernel", b"cuLaunchKernelEx", b"cuGraphLaunch")
CUDA_12 = 12000
WORD = 8


class Level(enum.Enum):
    UNTRACED = "untraced"  # the program calls the driver's own functions
    WRAPPERS = "wrappers"  # it calls the shim's wrappers, which only pass each call on
    MODE = "mode"


class ShimDriver(ctypes.Structure):
    """gpuspan_shim_driver, of probe/shim/driver.h."""

    _fields_ = (
        ("wraps", ctypes.c_void_p),
        ("wrapper", ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p)),
        ("exhausted", ctypes.c_uint32),
        ("declined", ctypes.c_uint32),
        ("on_call", ctypes.c_void_p),
    )


def wrapped_launches(shim: ShimDriver) -> dict[int, int]:
    """Maps the address of each launch's wrapper to that of the driver's function."""
    shim.declined = 1  # so that the look-ups give the driver's own functions
    driver = ctypes.CDLL("libcuda.so.1")
    functions = {}
    for name in LAUNCHES:
        by_symbol, by_version = ctypes.cast(driver[name.decode()], ctypes.c_void_p), ctypes.c_void_p()
        driver.cuGetProcAddress_v2(name, ctypes.byref(by_version), CUDA_12, ctypes.c_uint64(0), None)
        for function in filter(None, (by_symbol.value, by_version.value)):
            functions[shim.wrapper(name, function)] = function
    shim.declined = 0
    return functions


def variables() -> Iterator[range]:
    """Gives the addresses of the heap, and of each library's variables with the zeroed pages that follow them."""
    follows_library = False
    for line in Path("/proc/self/maps").read_text().splitlines():
        addresses, permissions, _, _, _, *path = line.split()
        name = "".join(path)
        is_library = ".so" in name and "gpuspan" not in Path(name).name
        if permissions == "rw-p" and (is_library or name == "[heap]" or (not name and follows_library)):
            yield range(*(int(address, 16) for address in addresses.split("-")))
        follows_library = is_library


def places_of(pointers: list[int]) -> Iterator[ctypes.c_uint64]:
    """Finds the variables that hold one of the pointers."""
    with open("/proc/self/mem", "rb", buffering=0) as memory:
        for addresses in list(variables()):
            memory.seek(addresses.start)
            words = numpy.frombuffer(memory.read(len(addresses)), numpy.uint64)
            for pointer in pointers:
                for index in numpy.flatnonzero(words == pointer):
                    yield ctypes.c_uint64.from_address(addresses.start + WORD * int(index))


class ModeSwitch:
    """Make it once the program has launched all that it will, since libraries look the driver's functions up late."""

    def __init__(self) -> None:
        self._shim = ShimDriver.in_dll(ctypes.CDLL(None), "gpuspan_shim_driver_v2")
        self._on_call = self._shim.on_call
        if not self._on_call:
            raise RuntimeError("this needs the mode light or sampled")
        functions = wrapped_launches(self._shim)
        places = [(place, place.value) for place in places_of(list(functions))]
        self._places = [(place, wrapper, functions[wrapper]) for place, wrapper in places if wrapper in functions]

    def set(self, level: Level) -> None:
        self._shim.on_call = self._on_call if level is Level.MODE else None
        for place, wrapper, function in self._places:
            if place.value in (wrapper, function):  # or else it was in freed memory, which has been used again
                place.value = function if level is Level.UNTRACED else wrapper
