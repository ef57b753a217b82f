"""`mode: light` agrees with CUPTI, and changes nothing that a program computes or captures."""

import json
import statistics
from collections import defaultdict

import otlp
import switched
from harness import check, python

TOLERANCE = 0.03
MAX_COSTS = {"eager decode": 0.02, "graph decode": 0.02, "queued graphs": 0.02, "training step": 0.02}
LIGHT = ("--mode", "light")
CUPTI = ("--api", "launches", "--graphs", "whole", "--ops=false")
WORK = ("interval", "graph", "kernel", "memcpy", "memset")


def first_to_last(run, recording):
    """Returns the nanoseconds from the start of each request's device work to its end, by the request's span id."""
    work = defaultdict(list)
    for span in otlp.spans(run.export(recording)):
        top = span
        while top.parent:
            top = top.parent
        if span.activity in WORK:
            work[top.parent_id].append(span)
    return {request: max(s.end for s in spans) - min(s.start for s in spans) for request, spans in work.items()}


def medians(times, requests):
    """Requests are pairs of a span id and a name."""
    by_name = defaultdict(list)
    for span, name in requests:
        by_name[name].append(times.get(span, 0))
    return {name: statistics.median(values) for name, values in by_name.items()}


def compare(run, light, cupti):
    for name, want in cupti.items():
        error = light[name] / want - 1
        run.note(f"{name}: {light[name] / 1e6:.3f} ms, by CUPTI {want / 1e6:.3f} ms, {error:+.2%}")
        run.expect(abs(error) <= TOLERANCE, f"{name} is off by {error:+.1%}")


def native(run, *flags):
    program = run.compile("light.cu", "-std=c++17", "-lcuda", *flags)
    plain = run.command(program)
    requests = [line.split(" ", 1) for line in plain.splitlines() if line.startswith("0")]
    times = []
    for name, mode in ("light", LIGHT), ("cupti", CUPTI):
        recording, stdout = run.record([program], *mode, name=name)
        run.equal(stdout, plain, f"the output under {name}")
        times.append(medians(first_to_last(run, recording), requests))
    compare(run, *times)


@check("light-native", alone=True)
def legacy_stream(run):
    native(run)


@check("light-per-thread", alone=True)
def per_thread_stream(run):
    native(run, "--default-stream", "per-thread")


@check("light-model", alone=True)
def model(run):
    def serve(name, flags, *args):
        recording, stdout = run.record(python("light_steps.py", *args), *flags, name=name)
        requests = json.loads(stdout)
        return requests, medians(first_to_last(run, recording), [(r["span"], r["name"]) for r in requests])

    requests, light = serve("light", LIGHT, "profile")
    _, cupti = serve("cupti", CUPTI)
    # CUPTI slows a step that waits for its launches, so that one can only be compared within a run.
    profiled = [r for r in requests if "profiler_ns" in r]
    cupti |= medians({r["span"]: r["profiler_ns"] for r in profiled}, [(r["span"], r["name"]) for r in profiled])
    compare(run, light, cupti)


@check("light-cost", alone=True)
def cost(run):
    traces = switched.expect_costs(run, "light", MAX_COSTS)
    run.expect("gpu interval" in traces, "the collector made no interval spans")


@check("light-libraries")
def libraries(run):
    for program in "triton_add.py", "jax_train.py":
        recording, _ = run.record(python(program), *LIGHT, name=program)
        intervals = [s for s in otlp.spans(run.export(recording)) if s.activity == "interval"]
        launches = sum(s.attributes["gpu.interval.launches"] for s in intervals)
        run.note(f"{program}: {launches} launches in {len(intervals)} intervals")
        run.expect(launches >= 7, f"{program}'s launches were not timed")
