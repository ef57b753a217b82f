"""Turns the measurements into Markdown tables."""

import math
import statistics
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Optional

from contenders import BASELINE, CONTENDERS, RIVALS
from estimate import Turn, added, added_to_mean, over_heats
from workloads import WORKLOADS

Turns = list[Turn]


@dataclass
class Result:
    """Of one contender in one heat."""

    turns: dict[str, Turns] = field(default_factory=dict)
    start_seconds: Optional[float] = None
    program_cpu: Optional[float] = None
    program_mib: Optional[float] = None
    beside_cpu: Optional[float] = None
    beside_mib: Optional[float] = None
    work: Optional[int] = None
    lost: Optional[int] = None
    failure: Optional[str] = None


Heat = dict[str, Result]


def percentile(turns: Turns, share: float) -> float:
    """By nearest rank, so it is a time that some step took."""
    steps = sorted(step for turn in turns for step in turn.seconds)
    return steps[math.ceil(share * len(steps)) - 1]


def spread(turns: Turns) -> str:
    return f"{1e3 * percentile(turns, 0.5):.2f} / {1e3 * percentile(turns, 0.99):.2f}"


def cell(value: Optional[float], form: str) -> str:
    return "" if value is None else format(value, form)


def table(heads: list[str], rows: dict[str, list[str]]) -> str:
    lines = [["", *heads], *([title, *cells] for title, cells in rows.items())]
    text = ["| " + " | ".join(line) + " |" for line in lines]
    return "\n".join([text[0], "|---|" + "--:|" * len(heads), *text[1:]])


def merged(merge: Callable[[list[float]], float], values: Sequence[Optional[float]]) -> Optional[float]:
    known = [value for value in values if value is not None]
    return merge(known) if known else None


def costs(name: str, heats: list[Heat]) -> list[str]:
    results = [heat[name] for heat in heats]
    starts = [(heat[name].start_seconds, heat[BASELINE].start_seconds) for heat in heats]
    return [
        cell(merged(sum, [r.program_cpu for r in results]), ".1f"),
        cell(merged(sum, [r.beside_cpu for r in results]), ".1f"),
        cell(merged(max, [r.program_mib for r in results]), ",.0f"),
        cell(merged(max, [r.beside_mib for r in results]), ",.0f"),
        cell(merged(statistics.median, [1e3 * (ours - plain) for ours, plain in starts if ours and plain]), "+,.0f"),
        cell(merged(sum, [r.work for r in results]), ","),
        cell(merged(sum, [r.lost for r in results]), ","),
    ]


def markdown(heats: list[Heat]) -> str:
    failures = {name: result.failure for heat in heats for name, result in heat.items() if result.failure}
    names = [name for name in heats[0] if name not in failures]
    title = {name: CONTENDERS[name][0] for name in heats[0]}
    titles = []
    shares: dict[str, list[str]] = defaultdict(list)
    means: dict[str, list[str]] = defaultdict(list)
    leads: dict[str, list[str]] = defaultdict(list)
    times: dict[str, list[str]] = defaultdict(list)
    for workload in heats[0][BASELINE].turns:
        whole = [heat for heat in heats if all(workload in heat[name].turns for name in names)]
        if not whole:
            continue
        titles.append(WORKLOADS[workload].title)
        turns = [{name: heat[name].turns[workload] for name in names} for heat in whole]
        estimates = [added(of_heat, BASELINE) for of_heat in turns]
        of_means = [added_to_mean(of_heat, BASELINE) for of_heat in turns]
        for name in estimates[0]:
            shares[title[name]].append(str(over_heats([each[name].share for each in estimates])))
            means[title[name]].append(str(over_heats([each[name].share for each in of_means])))
        for ours, theirs in (pair for pair in RIVALS if set(pair) <= set(names)):
            lead = over_heats([each[ours].share - each[theirs].share for each in estimates])
            leads[f"{title[ours]} against {title[theirs]}"].append(str(lead).replace("%", ""))
        for name in names:
            times[title[name]].append(spread([turn for heat in whole for turn in heat[name].turns[workload]]))
    heads = ["program's CPU, s", "CPU beside it, s", "program's MiB", "MiB beside it", "added start-up, ms"]
    parts = [
        "Time added to a step, with half of its 95% interval in points:",
        table(titles, shares),
        "The same for the mean step, which includes what is rare, and the machine's noise with it:",
        table(titles, means),
        *(["The difference in points, heat by heat:", table(titles, leads)] if leads else []),
        "A step's median and p99, in ms:",
        table(titles, times),
        "Over the whole run:",
        table([*heads, "kernels and graphs", "records lost"], {title[name]: costs(name, heats) for name in names}),
        *(f"{title[name]} failed: {failure}" for name, failure in failures.items()),
    ]
    return "\n\n".join(parts)
