"""Turns the measurements into Markdown tables."""

import math
import statistics
from dataclasses import dataclass, field
from typing import Optional

from contenders import BASELINE, CONTENDERS
from estimate import Turn, added
from workloads import WORKLOADS

Turns = list[Turn]


@dataclass
class Result:
    turns: dict[str, Turns] = field(default_factory=dict)
    start_seconds: list[float] = field(default_factory=list)
    program_cpu: Optional[float] = None
    program_mib: Optional[float] = None
    beside_cpu: Optional[float] = None
    beside_mib: Optional[float] = None
    work: Optional[int] = None
    lost: Optional[int] = None
    failure: Optional[str] = None


def percentile(turns: Turns, share: float) -> float:
    """By nearest rank, so it is a time that some step took."""
    steps = sorted(step for turn in turns for step in turn.seconds)
    return steps[math.ceil(share * len(steps)) - 1]


def spread(turns: Turns) -> str:
    return f"{1e3 * percentile(turns, 0.5):.2f} / {1e3 * percentile(turns, 0.99):.2f}"


def cell(value: Optional[float], form: str) -> str:
    return "" if value is None else format(value, form)


def table(heads: list[str], rows: dict[str, list[str]]) -> str:
    lines = [["", *heads], *([CONTENDERS[name][0], *cells] for name, cells in rows.items())]
    text = ["| " + " | ".join(line) + " |" for line in lines]
    return "\n".join([text[0], "|---|" + "--:|" * len(heads), *text[1:]])


def costs(result: Result, baseline: Result) -> list[str]:
    added_start = None
    if result.start_seconds and baseline.start_seconds:
        added_start = 1e3 * statistics.median(a - b for a, b in zip(result.start_seconds, baseline.start_seconds))
    return [
        cell(result.program_cpu, ".1f"),
        cell(result.beside_cpu, ".1f"),
        cell(result.program_mib, ",.0f"),
        cell(result.beside_mib, ",.0f"),
        cell(added_start, "+,.0f"),
        cell(result.work, ","),
        cell(result.lost, ","),
    ]


def markdown(results: dict[str, Result]) -> str:
    baseline = results[BASELINE]
    whole = {name: result for name, result in results.items() if not result.failure}
    workloads = [workload for workload in baseline.turns if all(workload in r.turns for r in whole.values())]
    titles = [WORKLOADS[workload].title for workload in workloads]
    columns = [added({name: r.turns[workload] for name, r in whole.items()}, BASELINE) for workload in workloads]
    shares = {name: [str(column[name]) for column in columns] for name in whole if name != BASELINE}
    times = {name: [spread(result.turns[workload]) for workload in workloads] for name, result in whole.items()}
    heads = ["program's CPU, s", "CPU beside it, s", "program's MiB", "MiB beside it", "added start-up, ms"]
    parts = [
        "Time added to a step, with half of its 95% interval in points:",
        table(titles, shares),
        "A step's median and p99, in ms:",
        table(titles, times),
        "Over the whole run:",
        table([*heads, "kernels and graphs", "records lost"], {n: costs(r, baseline) for n, r in whole.items()}),
        *(f"{CONTENDERS[name][0]} failed: {result.failure}" for name, result in results.items() if result.failure),
    ]
    return "\n\n".join(parts)
