"""What the checks of the cost of `mode: light` and `sampled` share."""

import json
import os
import statistics
import sys
from typing import Any, Optional

from harness import ROOT, Run, python, together

sys.path.append(str(ROOT / "bench/overhead"))
from estimate import Added, over_heats

MAX_PROCESSES = 7

# For each statistic and level: the share that it adds, and half of the 95% interval.
Figures = dict[str, dict[str, tuple[float, Optional[float]]]]


def pooled(of_processes: list[Figures]) -> Figures:
    def pool(statistic: str, level: str) -> Added:
        return over_heats([figures[statistic][level][0] for figures in of_processes])

    first = of_processes[0]
    return {statistic: {level: pool(statistic, level) for level in first[statistic]} for statistic in first}


def expect_costs(run: Run, mode: str, max_costs: dict[str, float], scale: float = 1) -> str:
    """Runs programs/switched_cost.py under a collector, and returns the collector's traces.

    Eager decode is the noisiest, and its turns never wait for the GPU. So several processes run it at once.
    """
    cores = sorted(os.sched_getaffinity(0), reverse=True)[::2][:MAX_PROCESSES]
    with run.collector({"mode": mode}) as collector:

        def measure(part: str, core: int) -> Any:
            return json.loads(run.command(*collector.attach, *python("switched_cost.py", part, core, scale)))

        results = measure("others", cores[0])
        seconds, figures = zip(*together(lambda core: measure("eager", core)["eager decode"], cores))
        results["eager decode"] = statistics.median(seconds), pooled(list(figures))
    for workload, (untraced, of_workload) in results.items():
        run.note(f"{workload}, {untraced * 1e3:.2f} ms")
        for statistic, levels in of_workload.items():
            shares = ", ".join(f"{level} {Added(*added)}" for level, added in levels.items())
            run.note(f"  {statistic}: {shares}")
        cost, _ = of_workload["mean"]["mode"]
        run.expect(cost <= max_costs.get(workload, cost), f"{workload} is slower by {cost:.1%}")
    return collector.traces.read_text()
