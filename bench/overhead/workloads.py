"""What is timed, and for how long."""

from typing import NamedTuple

QUEUED_GRAPHS = 10
STORM_LAUNCHES = 2000


class Workload(NamedTuple):
    title: str
    rounds: int
    warm_steps: int  # at the start of each turn, and not timed
    steps: int


WORKLOADS = {
    "eager": Workload("eager decode", rounds=48, warm_steps=1, steps=3),
    "graph": Workload("graph decode", rounds=32, warm_steps=2, steps=10),
    "queued": Workload(f"{QUEUED_GRAPHS} queued graphs", rounds=16, warm_steps=1, steps=3),
    "train": Workload("training step", rounds=4, warm_steps=2, steps=4),
    "storm": Workload(f"{STORM_LAUNCHES:,} empty kernels", rounds=12, warm_steps=1, steps=4),
}
