"""What is timed, and for how long."""

from typing import NamedTuple

QUEUED_GRAPHS = 10
STORM_LAUNCHES = 2000


class Workload(NamedTuple):
    title: str
    rounds: int  # in a heat
    warm_steps: int  # at the start of each turn, and not timed
    steps: int
    every: int = 1  # it is in one of so many heats


# Where the CPU sets the pace a turn is one step, so that the turns beside it had the same machine.
WORKLOADS = {
    "eager": Workload("eager decode", rounds=48, warm_steps=0, steps=1),
    "graph": Workload("graph decode", rounds=24, warm_steps=3, steps=6),
    "queued": Workload(f"{QUEUED_GRAPHS} queued graphs", rounds=8, warm_steps=1, steps=1),
    "train": Workload("training step", rounds=1, warm_steps=2, steps=4, every=2),
    "storm": Workload(f"{STORM_LAUNCHES:,} empty kernels", rounds=16, warm_steps=0, steps=1),
}
