"""profiled_graphs.py SCENE: launches a graph before, under and after two sessions of the framework's own profiler.

In torch-replays and jax-replays, other threads launch graphs throughout. In torch-captures, a session makes a graph.
"""

import contextlib
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator

import gpuspan

Launch = Callable[[], object]


def repeat(launch: Launch, times: int) -> None:
    for _ in range(times):
        launch()
        time.sleep(0.005)


@contextlib.contextmanager
def beside(launches: list[Launch]) -> Iterator[None]:
    done = threading.Event()

    def loop(launch: Launch) -> None:
        while not done.is_set():
            repeat(launch, 1)

    threads = [threading.Thread(target=loop, args=[launch]) for launch in launches]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        done.set()
        for thread in threads:
            thread.join()


def play(launch: Launch, session: Callable[[], None], others: list[Launch]) -> None:
    repeat(launch, 30)
    with gpuspan.region("before"):
        repeat(launch, 5)
    with beside(others):
        for _ in range(2):
            session()
            repeat(launch, 250)
    with gpuspan.region("after"):
        repeat(launch, 5)


def with_torch(captures: bool) -> None:
    import torch

    def graph_of(op: Callable[[], object]) -> Launch:
        graph, stream = torch.cuda.CUDAGraph(), torch.cuda.Stream()
        op()
        with torch.cuda.graph(graph):
            op()

        def launch() -> None:
            with torch.cuda.stream(stream):
                graph.replay()
            stream.synchronize()

        return launch

    x, y, z = (torch.zeros(1024, device="cuda", dtype=torch.int64) for _ in range(3))
    launches = [graph_of(lambda: x.add_(1).bitwise_xor_(4096))]
    others = [] if captures else [graph_of(y.neg_), graph_of(z.neg_)]

    def launch_latest() -> None:
        launches[-1]()

    def session() -> None:
        with torch.profiler.profile() as profile:
            repeat(launches[0], 3)
            if captures:
                launches.append(graph_of(lambda: x.add_(3)))
        print(sum("Xor" in event.name for event in profile.events()))

    play(launch_latest, session, others)
    print(x.sum().item())


def with_jax() -> None:
    import jax

    # XLA makes a graph only of five kernels or more.
    @jax.jit
    def step(x: jax.Array) -> jax.Array:
        for _ in range(8):
            x = jax.lax.optimization_barrier(x * 3 + 1)
        return x

    x = jax.numpy.ones(1024, dtype="int32")

    def launch() -> None:
        step(x).block_until_ready()

    def session() -> None:
        with tempfile.TemporaryDirectory() as folder, jax.profiler.trace(folder):
            repeat(launch, 3)

    play(launch, session, [launch])
    print(step(x).sum())


if sys.argv[1] == "jax-replays":
    with_jax()
else:
    with_torch(captures=sys.argv[1] == "torch-captures")
