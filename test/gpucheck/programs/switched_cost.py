"""switched_cost.py eager|others CORE SCALE: prints what `mode: light` or `sampled` adds to the benchmark's steps.

It compares the process untraced with itself: untraced again, with idle wrappers, with the SDK's patches too, and in
the mode. The mode includes all of those, and the traces that are timed in detail. SCALE multiplies the time that it
takes, which is 45 s at 1.
"""

import json
import os
import random
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import torch
from opentelemetry import context
from opentelemetry.sdk.trace import Span, TracerProvider

sys.path.append(str(Path(__file__).resolve().parents[3] / "bench/overhead"))
from estimate import Turn, added, added_to_mean
from model import Model
from switch import Level, ModeSwitch

Turns = dict[str, list[Turn]]

BASELINE = "untraced"
LAYER_LEVELS = {BASELINE: Level.UNTRACED, "again": Level.UNTRACED, "wrappers": Level.WRAPPERS, "mode": Level.MODE}
LEVELS = {**LAYER_LEVELS, "sdk": Level.WRAPPERS}
# A median's interval takes long to compute, so it is of this many rounds at most.
MEDIAN_ROUNDS = 1500
LAYERS_IN_TURN = 4

part, core, scale = sys.argv[1], int(sys.argv[2]), float(sys.argv[3])
model = Model()
if part == "others":
    with model.training() as train:
        train()
switch = ModeSwitch()
tracer = TracerProvider().get_tracer("cost")
runtime = context._RUNTIME_CONTEXT
PATCHED = runtime.attach, runtime.detach, Span.end
PLAIN = type(runtime).attach.__get__(runtime), type(runtime).detach.__get__(runtime), Span.end.__wrapped__


def rounds(levels: dict[str, Level]) -> Iterator[str]:
    """Gives the names of the levels for ever, in a new order in each round."""
    order = random.Random(0)
    while True:
        yield from order.sample(list(levels), len(levels))


def until(seconds: float) -> Iterator[None]:
    deadline = time.monotonic() + seconds * scale
    while time.monotonic() < deadline:
        yield


def request(step: Callable[[], object]) -> float:
    start = time.perf_counter()
    with tracer.start_as_current_span("step"):
        step()
        torch.cuda.synchronize()
    return time.perf_counter() - start


def race(step: Callable[[], object], seconds: float, warm_steps: int, steps: int) -> Turns:
    """A turn's first steps are left out, since a switch undoes Python's specialising."""
    turns: Turns = {name: [] for name in LEVELS}
    names = rounds(LEVELS)
    for _ in range(3):
        request(step)
    for _ in until(seconds):
        for _, name in zip(LEVELS, names):
            switch.set(LEVELS[name])
            runtime.attach, runtime.detach, Span.end = PATCHED if name in ("sdk", "mode") else PLAIN
            times = [request(step) for _ in range(warm_steps + steps)]
            turns[name].append(Turn(time.monotonic(), [statistics.fmean(times[warm_steps:])]))
    switch.set(Level.MODE)
    runtime.attach, runtime.detach, Span.end = PATCHED
    return turns


def race_layers(seconds: float) -> Turns:
    """Switches several times in each step of eager decode, since a shared core's speed changes many times in one.

    A turn is a few of the model's layers. The first is left out, since it finds the level's code in no cache.
    """
    turns: Turns = {name: [] for name in LAYER_LEVELS}
    names = rounds(LAYER_LEVELS)

    def timed(number: int, forward: Callable[..., Any]) -> Callable[..., Any]:
        def run_layer(*args: Any, **kwargs: Any) -> Any:
            nonlocal name, start
            place = number % LAYERS_IN_TURN
            if place == 0:
                name = next(names)
                switch.set(LEVELS[name])
            if place == 1:
                start = time.perf_counter()
            output = forward(*args, **kwargs)
            if place == LAYERS_IN_TURN - 1:
                turns[name].append(Turn(start, [time.perf_counter() - start]))
                switch.set(Level.MODE)
            return output

        return run_layer

    name, start = BASELINE, 0.0
    for number, layer in enumerate(model.layers.layers):
        layer.forward = timed(number, layer.forward)
    for _ in until(seconds):
        request(model.decode)
    return turns


def summarise(turns: Turns) -> tuple[float, dict[str, object]]:
    untraced = statistics.median(turn.seconds[0] for turn in turns[BASELINE])
    first = {name: turns[name][:MEDIAN_ROUNDS] for name in turns}
    return untraced, {"median": added(first, BASELINE), "mean": added_to_mean(turns, BASELINE)}


def race_others() -> dict[str, Turns]:
    results = {
        "graph decode": race(model.graph.replay, 20, 3, 8),
        "queued graphs": race(lambda: [model.graph.replay() for _ in range(10)], 3, 0, 1),
        "200 tiny ops": race(lambda: [model.mask.neg_() for _ in range(200)], 8, 2, 3),
    }
    with model.training() as train:
        results["training step"] = race(train, 14, 0, 1)
    return results


os.sched_setaffinity(0, {core})
results = race_others() if part == "others" else {"eager decode": race_layers(45)}
print(json.dumps({workload: summarise(turns) for workload, turns in results.items()}))
