"""`mode: sampled` changes nothing that a program computes, and its kernels agree with CUPTI's."""

import contextlib
import functools
import sys
import time
from collections import Counter
from pathlib import Path
from typing import Any, Optional

import otlp
import switched
from harness import GPUSPAN, PROGRAMS, TIMEOUT, Run, check, python, together

from checks.modes import running
from checks.soak import check_memory, gpu_mib, host_mib

SAMPLED = ["--mode=sampled"]
EVERY_LAUNCH = [*SAMPLED, "--share=1"]
CUPTI = ["--mode=continuous", "--graphs=nodes", "--api=launches", "--ops=false", "--stacks=false"]
WAYS = {"sampled": SAMPLED, "every": EVERY_LAUNCH, "cupti": CUPTI}

MAX_TOTAL_ERROR, MAX_SHARE_ERROR = 0.05, 0.015
MAX_COSTS = {"eager decode": 0.025, "graph decode": 0.015, "training step": 0.01}

Row = dict[str, Any]


def rows_of(run: Run, recording: Path, region: Optional[str] = None) -> list[Row]:
    return run.kernels(recording, *(["--region", region] if region else []))


def launches(rows: list[Row]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for row in rows:
        shape = [row[key] for key in ("kernel", "grid", "block", "shared_memory_bytes")]
        counts[str(shape)] += row["occurrences"]
    return counts


def times(rows: list[Row]) -> dict[str, float]:
    totals: dict[str, float] = {}
    for row in rows:
        totals[row["kernel"]] = totals.get(row["kernel"], 0) + (row["estimated_total_us"] or row["total_us"] or 0)
    return totals


def expect_counts(run: Run, got: list[Row], want: list[Row], what: str) -> None:
    extra, missing = launches(got) - launches(want), launches(want) - launches(got)
    run.expect(want and not extra and not missing, f"{what}: extra {str(extra)[:400]}, missing {str(missing)[:400]}")


def same_as_untraced(run: Run, program: list[Any]) -> list[Row]:
    """Expects the same output in each way, and CUPTI's counts. Returns the rows where every launch was timed."""
    rows = {way: rows_of(run, recording) for way, (recording, _) in run.survives(program, WAYS).items()}
    for way in "sampled", "every":
        expect_counts(run, rows[way], rows["cupti"], way)
    counted, timed = (sum(row[key] for row in rows["every"]) for key in ("occurrences", "timed_launches"))
    run.note(f"{counted} launches, {timed} of them timed")
    return rows["every"]


@check("sampled-twins", alone=True)
def twins(run: Run) -> None:
    """Each scene leaves the probe 160 ms to make its twin, which is too little beside many programs that start."""
    rows = same_as_untraced(run, [run.compile("twins.cu", "-std=c++17")])
    timed = {row["kernel"].split("<")[1].split(">")[0] for row in rows if row["timed_launches"]}
    run.equal(sorted(map(int, timed)), [1, 2, 3, 4, 5, 7, 11], "the scenes' kernels that were timed")


def outputs(way: str, run: Run) -> None:
    program = python("outputs.py", way)
    if way == "compiled":  # so that all runs share the choices of one tuning
        run.command(*program)
    rows = same_as_untraced(run, program)
    run.expect(sum(row["timed_launches"] for row in rows) > 100, "few launches were timed")


for name in "eager", "graph", "compiled":
    check(f"sampled-outputs-{name}")(functools.partial(outputs, name))


@check("sampled-outputs-nccl")
def nccl(run: Run) -> None:
    launcher = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"]
    rows = same_as_untraced(run, [*launcher, "--nproc-per-node=2", PROGRAMS / "all_reduce.py"])
    run.equal({row["timed_launches"] for row in rows if "nccl" in row["kernel"]}, {0}, "collectives that were timed")


def decode(run: Run, runs: dict[str, tuple[list[str], list[int]]]) -> dict[str, Path]:
    """Records decode.py with each run's flags and steps. All start together, and then have the GPU in turn."""
    paths = {name: run.folder / f"{name}.gpuspan" for name in runs}
    commands = [
        [GPUSPAN, "run", "--output", paths[name], *flags, "--", *python("decode.py", *steps)]
        for name, (flags, steps) in runs.items()
    ]
    with contextlib.ExitStack() as stack:
        for program in together(lambda command: stack.enter_context(running(run, *command)), commands):
            program.stdin.close()
            program.stdin = None
            program.wait(TIMEOUT)
    return paths


def compare(run: Run, got: list[Row], want: list[Row], what: str, scale: int = 1) -> None:
    """CUPTI's run, which gave `want`, had fewer steps by the scale."""
    want = [{**row, "occurrences": scale * row["occurrences"], "total_us": scale * row["total_us"]} for row in want]
    ours, theirs = times(got), times(want)
    ours_in_all, theirs_in_all = sum(ours.values()), sum(theirs.values())
    error = ours_in_all / theirs_in_all - 1
    errors = {kernel: abs(ours.get(kernel, 0) / ours_in_all - time / theirs_in_all) for kernel, time in theirs.items()}
    # A kernel that is never timed has no estimate to be wrong. It counts against the total, and is noted.
    share_error = max(share for kernel, share in errors.items() if ours.get(kernel))
    untimed = sum(share for kernel, share in errors.items() if not ours.get(kernel))
    run.note(f"{what}: total {error:+.1%}, shares within {100 * share_error:.2f} points, {untimed:.2%} never timed")
    run.expect(abs(error) <= MAX_TOTAL_ERROR and share_error <= MAX_SHARE_ERROR, f"{what}: the estimate is off")
    expect_counts(run, got, want, what)


@check("sampled-accuracy", alone=True)
def accuracy(run: Run) -> None:
    """Each of the three parts takes about 20 s. CUPTI times every launch, so a tenth of the steps is enough for it."""
    steps, scale = [1000, 10_000, 150], 10
    paths = decode(run, {"sampled": (SAMPLED, steps), "cupti": (CUPTI, [count // scale for count in steps])})
    for op in "eager", "graph", "training":
        compare(run, rows_of(run, paths["sampled"], op), rows_of(run, paths["cupti"], op), op, scale)
    kernels = [span for span in otlp.spans(run.export(paths["sampled"])) if span.activity == "kernel"]
    run.equal({span.attributes.get("gpu.timing") for span in kernels}, {"stamps"}, "the timing of kernel spans")


@check("sampled-recordings", alone=True)
def recordings(run: Run) -> None:
    steps = [60, 60, 0]
    paths = decode(run, {"sampled": ([*SAMPLED, "--share=0.2"], steps), "continuous": (CUPTI, steps)})
    compare(run, rows_of(run, paths["sampled"]), rows_of(run, paths["continuous"]), "all")
    for mode, path in paths.items():
        run.keep(path, f"decode-{mode}.gpuspan")


@check("sampled-cost", alone=True)
def cost(run: Run) -> None:
    traces = switched.expect_costs(run, "sampled", MAX_COSTS)
    run.expect("gpu.summary.detailed" in traces, "no request was timed in detail")


@check("sampled-soak", alone=True)
def soak(run: Run, seconds: float = 180, least: int = 500_000_000) -> None:
    """Each program makes as many launches as it can, inside graphs or not, and its memory must stay flat."""
    busy, readings = run.compile("busy.cu", "-DNODES=400"), 20
    counts = []
    for way, share_of_time in ("graph", 0.84), ("eager", 0.08), ("rebuild", 0.08):
        recording, host, gpu = run.folder / f"{way}.gpuspan", [], []
        with running(run, GPUSPAN, "run", "--output", recording, *SAMPLED, "--", busy, way, 8) as program:
            children = Path(f"/proc/{program.pid}/task").glob("*/children")
            (pid,) = (int(word) for path in children for word in path.read_text().split())
            for _ in range(readings):
                time.sleep(seconds * share_of_time / readings)
                host.append(host_mib(pid))
                gpu.append(gpu_mib(pid))
        check_memory(run, host, gpu)
        run.equal(sum(row["occurrences"] for row in run.kernels(recording)), program.count, f"launches, {way}")
        recording.unlink()
        counts.append(program.count)
    run.note(f"launches: {counts}")
    run.expect(sum(counts) >= least, "there were too few launches for a soak")
