import pytest

from collector import sum_series
from report import Result, markdown, overhead, percentile


def test_overhead_compares_turns_of_the_same_round():
    # The machine is twice as slow in the second round, and the third has an outlier.
    baseline = [[1, 1], [2, 2], [1, 1]]
    assert overhead([[1.1, 1.1], [2.2, 2.2], [9, 9]], baseline).startswith("+10.0% ")


def test_the_interval_is_that_of_a_median():
    assert overhead([[1.5]] * 9, [[1]] * 9) == "+50.0% ±0.0"
    # Of 101 values one point apart, the median's 95% interval spans the 41st to the 61st.
    value, half = overhead([[1 + n / 100] for n in range(101)], [[1]] * 101).split(" ±")
    assert (value, float(half)) == ("+50.0%", pytest.approx(10, abs=1))


def test_percentiles_are_steps_that_happened():
    turns = [list(range(1, 101)), list(range(101, 201))]
    assert (percentile(turns, 0.5), percentile(turns, 0.99)) == (100, 198)


def test_unknown_is_blank_and_a_failure_has_no_figures():
    text = markdown(
        {
            "none": Result({"eager": [[0.010]]}),
            "continuous": Result({"eager": [[0.012]]}, work=1200, lost=0),
            "nsys": Result({"eager": [[0.001]]}, failure="it hung"),
        }
    )
    assert "| `mode: continuous` | +20.0% |" in text
    assert "| `mode: continuous` |  |  |  |  |  | 1,200 | 0 |" in text
    assert "| no tracer |  |  |  |  |  |  |  |" in text
    assert text.count("Nsight Systems") == 1
    assert text.endswith("Nsight Systems failed: it hung")


def test_series_are_summed_by_their_whole_name():
    page = '# HELP a_total a\na_total{k="x {y"} 2\na_total{k="z"} 1e3\na_more_total 7\nb 4\nb{gpu_estimated="true"} 9\n'
    assert sum_series(page, ("a", "b")) == 1006
