"""What the checks of the cost of `mode: light` and `sampled` share."""

import json

from harness import Run, python


def expect_costs(run: Run, mode: str, max_costs: dict[str, float], scale: float = 1) -> str:
    """Runs programs/switched_cost.py under a collector, and returns the collector's traces."""
    with run.collector({"mode": mode}) as collector:
        stdout = run.command(*collector.attach, *python("switched_cost.py", scale))
    for workload, (seconds, statistics) in json.loads(stdout).items():
        run.note(f"{workload}, {seconds * 1e3:.2f} ms")
        for statistic, added in statistics.items():
            shares = ", ".join(f"{name} {share:+.2%} ±{100 * error:.2f}" for name, (share, error) in added.items())
            run.note(f"  {statistic}: {shares}")
        cost, _ = statistics["mean"]["mode"]
        run.expect(cost <= max_costs.get(workload, cost), f"{workload} is slower by {cost:.1%}")
    return collector.traces.read_text()
