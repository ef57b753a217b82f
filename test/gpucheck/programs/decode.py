"""Runs a fixed number of the overhead benchmark's steps: decode.py EAGER GRAPH TRAINING.

It prints "ready" and waits for its stdin to close, so that several can start together and then take turns on the GPU.
"""

import sys
from collections.abc import Callable
from pathlib import Path

import torch

sys.path.append(str(Path(__file__).resolve().parents[3] / "bench/overhead"))
from model import Model


def repeat(name: str, step: Callable[[], None], count: int) -> None:
    for _ in range(count):
        with torch.cuda.nvtx.range(name):
            step()
            torch.cuda.synchronize()


eager, graph, training = map(int, sys.argv[1:])
model = Model()
torch.cuda.synchronize()
print("ready", flush=True)
sys.stdin.read()
repeat("eager", model.decode, eager)
repeat("graph", model.graph.replay, graph)
if training:
    with model.training() as step:
        step()  # the first also makes the optimizer's state
        repeat("training", step, training)
print(eager + graph + training)
