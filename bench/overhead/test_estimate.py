import random

import pytest

from estimate import Turn, added, added_to_mean

COSTS = {"none": 0, "again": 0, "light": 0.02, "floor": 0.2, "torch": 0.8}


def race(seed, rounds, costs=COSTS):
    """A machine that flips between two speeds about once in twelve turns, with 2% of other noise."""
    draw, slow, turns = random.Random(seed), False, {name: [] for name in costs}
    order = [name for _ in range(rounds) for name in draw.sample(list(costs), len(costs))]
    for began, name in enumerate(order):
        slow ^= draw.random() < 1 / 12
        turns[name].append(Turn(began, [(1 + costs[name]) * (1.6 if slow else 1) * draw.gauss(1, 0.02)]))
    return turns


@pytest.mark.parametrize("costs", [COSTS, {"none": 0, "torch": 0.8}])
def test_the_interval_holds_the_true_cost_and_is_narrow_although_the_speed_flips(costs):
    estimates = [(costs[n], a) for seed in range(12) for n, a in added(race(seed, 100, costs), "none").items()]
    assert sum(abs(a.share - cost) <= a.error for cost, a in estimates) >= 0.9 * len(estimates)
    assert all(a.error < 0.02 * (1 + cost) for cost, a in estimates)


def test_a_steady_machine_gives_the_ratio_of_the_turns():
    turns = {"none": [Turn(2 * n, [1, 3]) for n in range(3)], "ours": [Turn(2 * n + 1, [2, 3]) for n in range(3)]}
    assert {name: str(share) for name, share in added(turns, "none").items()} == {"ours": "+25.0% ±0.0"}


def test_few_turns_give_no_interval():
    assert str(added({"none": [Turn(0, [2])], "ours": [Turn(1, [1])]}, "none")["ours"]) == "-50.0%"


def test_the_mean_has_the_cost_of_rare_turns_which_the_median_leaves_out():
    turns = {
        "none": [Turn(2 * n, [2]) for n in range(100)],
        "ours": [Turn(2 * n + 1, [3 if n % 50 == 0 else 2]) for n in range(100)],
    }
    assert added(turns, "none")["ours"].share == 0
    assert str(added_to_mean(turns, "none")["ours"]) == "+1.0% ±1.4"
