"""The types of a report and of a request. Times are in nanoseconds, and unknown is None."""

from __future__ import annotations

from typing import Any, TypedDict


class Step(TypedDict):
    start_ns: int
    duration_ns: int
    warmup: bool
    outlier: bool
    slowed_by: str | None
    cause: str | None
    cause_name: str | None


class StepTime(TypedDict):
    mean: int
    median: int
    p99: int


class Budget(TypedDict):
    compute: int
    communication: int
    copy: int
    input: int
    sync: int
    launch: int
    load: int
    host: int
    unknown: int


class TopKernel(TypedDict):
    kernel: str | None
    occurrences: int
    total_ns: int | None


class Arithmetic(TypedDict):
    flops: int
    tflops: float
    peak_percent: float | None
    known_percent: float


class Estimate(TypedDict):
    kernels: int
    kernel_ns: int | None
    kernel_error_ns: int | None
    untimed_kernels: int


class Report(TypedDict):
    rank: int | None
    pid: int | None
    step_source: str | None
    steps: list[Step]
    steps_left_out: int
    step_ns: StepTime | None
    budget_ns: Budget | None
    bound: str | None
    tracing_ns: int | None
    shared_gpu: bool | None
    top_kernels: list[TopKernel]
    top_kernels_estimated: bool
    findings: list[dict[str, Any]]
    notes: list[str]
    arithmetic: Arithmetic | None
    estimated: Estimate | None
    out_of_memory: list[dict[str, Any]]


class Request(TypedDict):
    trace_id: str
    span_id: str
    name: str
    start_ns: int
    duration_ns: int
    busy_ns: int | None
    share_ns: int | None
    budget_ns: dict[str, int] | None
    bound: str | None
    steps: int | None
    shared: bool | None
    incomplete: bool | None
    pid: int | None
    processes: int
    top_kernels: list[TopKernel]
    findings: list[dict[str, Any]]
