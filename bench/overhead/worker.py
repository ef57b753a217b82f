"""The program that each contender traces. It takes a turn at a workload whenever run.py asks."""

import argparse
import ctypes
import itertools
import os
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from multiprocessing.connection import Client

import torch
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider

from model import Model
from workloads import QUEUED_GRAPHS, STORM_LAUNCHES, WORKLOADS

Step = Callable[[], None]

# Two captures of one step differ by up to 2% for good, so the turns go round several.
CAPTURES = 8
# A server launches each graph thousands of times. Its first launches, and those of a new twin, are start-up.
WARM_LAUNCHES = 64


class Steps:
    def __init__(self, storm: str) -> None:
        self.model = Model()
        self.graphs = itertools.cycle([self.model.capture() for _ in range(CAPTURES)])
        for graph in itertools.islice(self.graphs, CAPTURES * WARM_LAUNCHES):
            graph.replay()
            torch.cuda.synchronize()
        self.storm = ctypes.CDLL(storm).storm
        trace.set_tracer_provider(TracerProvider())
        self.tracer = trace.get_tracer("overhead")

    @staticmethod
    def queue(graph: torch.cuda.CUDAGraph) -> None:
        for _ in range(QUEUED_GRAPHS):
            graph.replay()

    def launch_storm(self) -> None:
        if status := self.storm(STORM_LAUNCHES):
            raise RuntimeError(f"an empty kernel failed with CUDA error {status}")

    def prepare(self, name: str) -> AbstractContextManager[Step]:
        if name == "train":
            return self.model.training()
        graph = next(self.graphs)
        steps: dict[str, Step] = {
            "eager": self.model.decode,
            "graph": graph.replay,
            "queued": partial(self.queue, graph),
            "storm": self.launch_storm,
        }
        return nullcontext(steps[name])

    def turn(self, name: str) -> list[float]:
        """Returns each step's seconds. A step is a request: it has a span, and waits for its result."""
        workload, seconds = WORKLOADS[name], []
        with self.prepare(name) as step:
            for _ in range(workload.warm_steps + workload.steps):
                start = time.perf_counter()
                with self.tracer.start_as_current_span(name):
                    step()
                    torch.cuda.synchronize()
                seconds.append(time.perf_counter() - start)
        return seconds[workload.warm_steps :]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("address")
    parser.add_argument("storm")
    parser.add_argument("core", type=int)
    parser.add_argument("--profiler", choices=["torch", "torch-full", "proton"])
    args = parser.parse_args()
    if args.profiler == "proton":
        import triton.profiler

        triton.profiler.start("proton")
    steps = Steps(args.storm)
    if args.profiler in ("torch", "torch-full"):
        full = args.profiler == "torch-full"
        profile = torch.profiler.profile(with_stack=full, record_shapes=full)
        profile.start()

    with Client(args.address) as driver:
        cores = os.sched_getaffinity(0)
        os.sched_setaffinity(0, {args.core})  # this thread alone, now that the others have started
        driver.send(os.getpid())
        while name := driver.recv():
            driver.send(steps.turn(name))
        os.sched_setaffinity(0, cores)  # all exit at once


if __name__ == "__main__":
    main()
