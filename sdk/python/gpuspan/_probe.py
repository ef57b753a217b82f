"""Finds libgpuspan.so and binds the functions of gpuspan.h."""

from __future__ import annotations

import ctypes
import mmap
import os
from ctypes import c_char_p, c_int, c_int64, c_size_t, c_uint64, py_object
from typing import Any


class Id(c_uint64):
    """A result that stays ready to pass back: ctypes converts only its own classes to int."""


class Probe:
    """The probe's entry points. They never block, so calls keep the GIL."""

    def __init__(self, path: str) -> None:
        library = ctypes.PyDLL(path)

        def bind(name: str, result: Any = None, *arguments: Any) -> Any:
            if not hasattr(library, "gpuspan_" + name):
                raise ImportError(f"{path} has no gpuspan_{name}; install the Python package of the probe's version")
            function = library["gpuspan_" + name]
            function.restype = result
            if arguments:
                function.argtypes = arguments
            return function

        # Declared argument types make a call slower, so the hot ones have none.
        self.set_context = bind("set_context")  # takes bytes or None
        self.set_region = bind("set_region")  # takes a c_uint64
        self.span_end = bind("span_end")  # takes bytes, a name and two of c_int64
        self.set_resource = bind("set_resource", None, c_char_p, c_size_t, c_char_p, c_size_t)
        self.region_start = bind("region_start", Id)  # takes a name and a c_uint64
        self.region_end = bind("region_end")  # takes a c_uint64
        self.region_push = bind("region_push")  # takes a name
        self.region_pop = bind("region_pop")
        self.region_end_as = bind("region_end_as", None, c_uint64, c_char_p, c_size_t)
        self.nvtx_depth = bind("nvtx_depth", ctypes.c_uint32)
        self.report_allocator = bind("report_allocator", None, ctypes.c_uint32, *[c_uint64] * 5)
        self.request_end = bind("request_end")  # takes what span_end does
        self.region_link = bind("region_link", None, c_uint64, c_char_p, ctypes.c_void_p, c_size_t)
        self.ops_enabled = bind("ops_enabled", c_int)
        # These are for this package alone. probe/src/python describes them.
        self.shortcuts = bind("python_shortcuts_v1", py_object, py_object)
        self.around_method = bind("python_around_method", py_object, py_object)
        self.around_run = bind("python_around_run", py_object, py_object)
        self.around_backward = bind("python_around_backward", py_object, py_object)
        self.collection_callback = bind("python_collection_callback", py_object, py_object)
        self.follow_extensions = bind("python_follow_extensions", ctypes.c_bool, py_object)
        self.step_functions = bind("python_step_functions", py_object, py_object)
        # probe/src/events/batches.cpp describes this one.
        name = c_char_p, c_size_t
        self.keyed_request_end = bind(
            "python_keyed_request_end", None, c_char_p, *name, c_int64, c_int64, c_uint64, *name
        )
        # probe/src/sites describes these.
        self.wants_ops = bind("python_wants_ops", ctypes.c_bool)
        self.find_ops = bind("python_find_ops", ctypes.c_bool, ctypes.c_void_p, ctypes.c_bool)
        self.start_trial = bind("python_start_trial")
        self.end_trial = bind("python_end_trial", ctypes.c_bool)
        self.name_ops = bind("python_name_ops", c_uint64)
        self.stop_naming_ops = bind("python_stop_naming_ops", None, c_uint64)
        self.observe_ops = bind("python_observe_ops")
        self.follow_modules = bind("python_follow_modules", None, py_object, py_object)
        self.forget_module = bind("python_forget_module", None, c_uint64)
        self.out_of_memory = bind("python_out_of_memory", None, ctypes.c_uint32, c_char_p, c_char_p, c_size_t)
        self.find_torch = bind("python_find_torch", ctypes.c_bool, ctypes.c_void_p)


def find() -> Probe | None:
    """Returns the probe that CUDA loads into this process, if there is one."""
    path = os.environ.get("CUDA_INJECTION64_PATH", "")
    return Probe(path) if _is_ours(path) else None


def _is_ours(path: str) -> bool:
    # Other profilers use the same variable, and loading their library would run its constructors.
    if "/" not in path:
        return path.startswith("libgpuspan.so")
    if not os.path.isfile(path):
        return False
    try:
        with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
            return content.find(b"gpuspan_set_context\0") >= 0
    except (OSError, ValueError):
        return False


_SIZES = [c_size_t(size) for size in range(128)]


def text(value: object) -> tuple[bytes, c_size_t]:
    """Returns the pointer and size arguments for a name."""
    encoded = str(value).encode(errors="replace")
    size = len(encoded)
    return encoded, _SIZES[size] if size < len(_SIZES) else c_size_t(size)
