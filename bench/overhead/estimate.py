"""Estimates what each contender adds to a turn, on a machine whose speed drifts.

A shared core can run at two speeds, a half apart, and keeps each for only some tens of milliseconds. So a turn is
compared with the turns just before and after it, whoever took them, once their own contenders' cost is taken out.
"""

import math
import random
import statistics
from collections.abc import Mapping, Sequence
from typing import NamedTuple, Optional

PASSES = 30
RESAMPLES = 500
LEAST = 3  # turns or heats, for an interval
NORMAL_95 = 1.96
STUDENT_95 = (4.30, 3.18, 2.78, 2.57, 2.45, 2.36, 2.31, 2.26, 2.23, 2.20, 2.18, 2.16, 2.14)  # from 3 values on


class Turn(NamedTuple):
    began: float  # only its order matters
    seconds: list[float]  # of each step


class Added(NamedTuple):
    share: float
    error: Optional[float]  # half of the 95% interval

    def __str__(self) -> str:
        return f"{self.share:+.1%}" + ("" if self.error is None else f" ±{100 * self.error:.1f}")


def added(turns: Mapping[str, Sequence[Turn]], baseline: str) -> dict[str, Added]:
    """The median of what each contender but the baseline adds."""
    timeline = sorted((turn.began, name, math.log(sum(turn.seconds))) for name in turns for turn in turns[name])
    logs = [(name, log) for _, name, log in timeline]
    levels = {name: statistics.median(log for whose, log in logs if whose == name) for name in turns}
    for _ in range(PASSES):
        surprises = against_neighbours(logs, levels)
        for name in levels:
            levels[name] += statistics.median(surprises[name]) / 2  # by halves, since its neighbours move too
    errors = {name: standard_error(values) for name, values in surprises.items()}
    result = {}
    for name in (name for name in turns if name != baseline):
        ratio = math.exp(levels[name] - levels[baseline])
        enough = min(len(turns[name]), len(turns[baseline])) >= LEAST
        error = NORMAL_95 * ratio * math.hypot(errors[name], errors[baseline])
        result[name] = Added(ratio - 1, error if enough else None)
    return result


def added_to_mean(turns: Mapping[str, Sequence[Turn]], baseline: str) -> dict[str, Added]:
    """What each contender adds to the mean turn. A median leaves out what is rare, such as the launch of a twin.

    The contenders take their turns in rounds, and each turn is compared with the baseline's of the same round.
    """
    seconds = {name: [sum(turn.seconds) for turn in turns[name]] for name in turns}
    usual = statistics.fmean(seconds[baseline])
    result = {}
    for name in (name for name in turns if name != baseline):
        extras = [(ours - theirs) / usual for ours, theirs in zip(seconds[name], seconds[baseline])]
        error = NORMAL_95 * statistics.stdev(extras) / math.sqrt(len(extras)) if len(extras) >= LEAST else None
        result[name] = Added(statistics.fmean(extras), error)
    return result


def over_heats(shares: Sequence[float]) -> Added:
    """Their mean. Two processes that do the same can differ by some percent, which only several heats show."""
    if len(shares) < LEAST:
        return Added(statistics.fmean(shares), None)
    student = STUDENT_95[min(len(shares) - LEAST, len(STUDENT_95) - 1)]
    return Added(statistics.fmean(shares), student * statistics.stdev(shares) / math.sqrt(len(shares)))


def against_neighbours(logs: list[tuple[str, float]], levels: dict[str, float]) -> dict[str, list[float]]:
    """For each contender's turns, how much slower the machine seemed than in the turns on either side."""
    slowness = [log - levels[name] for name, log in logs]
    surprises: dict[str, list[float]] = {name: [] for name in levels}
    for i, (name, _) in enumerate(logs):
        beside = slowness[max(0, i - 1) : i] + slowness[i + 1 : i + 2]
        surprises[name].append(slowness[i] - statistics.fmean(beside or [0]))
    return surprises


def standard_error(values: list[float]) -> float:
    """Of their median, by the bootstrap."""
    draw = random.Random(0)
    return statistics.stdev(statistics.median(draw.choices(values, k=len(values))) for _ in range(RESAMPLES))
