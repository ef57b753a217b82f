from collector import sum_series
from estimate import Turn
from report import Result, markdown, percentile


def test_percentiles_are_steps_that_happened():
    turns = [Turn(0, list(range(1, 101))), Turn(1, list(range(101, 201)))]
    assert (percentile(turns, 0.5), percentile(turns, 0.99)) == (100, 198)


def test_unknown_is_blank_and_a_failure_has_no_figures():
    text = markdown(
        [
            {
                "none": Result({"eager": [Turn(0, [0.010])]}),
                "continuous": Result({"eager": [Turn(1, [0.012])]}, work=1200, lost=0),
                "nsys": Result({"eager": [Turn(2, [0.001])]}, failure="it hung"),
            }
        ]
    )
    assert "| `mode: continuous` | +20.0% |" in text
    assert "| `mode: continuous` |  |  |  |  |  | 1,200 | 0 |" in text
    assert "| no tracer |  |  |  |  |  |  |  |" in text
    assert text.count("Nsight Systems") == 1
    assert text.endswith("Nsight Systems failed: it hung")


def test_heats_give_the_interval_and_add_up():
    def heat(seconds):
        ours = Result({"eager": [Turn(1, [seconds])]}, start_seconds=1 + seconds, program_mib=seconds, work=10)
        return {"none": Result({"eager": [Turn(0, [1])]}, start_seconds=1), "continuous": ours}

    interrupted = {"none": Result({"eager": [Turn(0, [1])]}), "continuous": Result()}
    text = markdown([heat(1.1), heat(1.2), heat(1.3), interrupted])
    # Student's t for two degrees of freedom is 4.30, and the standard error is 10 points over the root of 3.
    assert "| `mode: continuous` | +20.0% ±24.8 |" in text
    assert "| `mode: continuous` |  |  | 1 |  | +1,200 | 30 |  |" in text


def test_rivals_are_compared_within_each_heat():
    def heat(baseline):
        seconds = {"none": baseline, "floor": 1.2, "continuous": 1.2 + baseline / 50}
        return {name: Result({"eager": [Turn(n, [s])]}) for n, (name, s) in enumerate(seconds.items())}

    assert "| `mode: continuous` against floor: whole graphs | +2.0 ±0.0 |" in markdown([heat(0.9), heat(1), heat(1.1)])


def test_the_mean_step_shows_a_cost_that_is_rare():
    untraced = [Turn(2 * n, [1]) for n in range(10)]
    traced = [Turn(2 * n + 1, [1.5 if n == 3 else 1]) for n in range(10)]
    text = markdown([{"none": Result({"eager": untraced}), "continuous": Result({"eager": traced})}])
    median, mean = text.split("The same for the mean step")
    assert "| `mode: continuous` | +0.0% |" in median
    assert "| `mode: continuous` | +5.0% |" in mean


def test_series_are_summed_by_their_whole_name():
    page = '# HELP a_total a\na_total{k="x {y"} 2\na_total{k="z"} 1e3\na_more_total 7\nb 4\nb{gpu_estimated="true"} 9\n'
    assert sum_series(page, ("a", "b")) == 1006
