"""The on-demand mode, sampled graphs, and what lasts across collectors."""

import contextlib
import functools
import re
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path

import otlp
from harness import GPUSPAN, ROOT, TIMEOUT, Run, check, python, together

from checks.survival import TRACE

CAPTURES = 8


@contextlib.contextmanager
def running(run, *command):
    """Runs a program that works until its stdin closes. Its `count` is then the number that it printed last."""
    with open(run.folder / "log", "a") as log:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": log}
        with subprocess.Popen([str(word) for word in command], text=True, **pipes) as program:
            try:
                if program.stdout.readline() != "ready\n":
                    raise RuntimeError(f"{command[-2:]} did not start; see {log.name}")
                yield program
                output = program.communicate(timeout=TIMEOUT)[0]
            finally:
                program.kill()
    if program.returncode:
        raise RuntimeError(f"status {program.returncode} from {command[-2:]}; see {log.name}")
    program.count = int(output)


def expect_calls(run, recording, kernels):
    """Expects nearly every kernel to have its call: switching CUPTI the wrong way loses calls, or their times."""
    warnings = run.outcome(GPUSPAN, "kernels", recording).stderr
    lacking = sum(map(int, re.findall(r"(\d+) records have no known launch", warnings)))
    untimed = sum(map(int, re.findall(r"untimed: (\d+)", warnings)))
    problem = f"{recording.stem}: of {kernels} kernels, {lacking} have no call; {untimed} records have no times"
    run.expect(kernels and lacking + untimed <= min(kernels / 4, 200 + kernels / 50), problem)


@check("modes-sampled-graphs")
def sampled_graphs(run: Run) -> None:
    """The program counts its kernels on the GPU."""
    busy = run.compile("busy.cu")

    def one(case: tuple[str, int]) -> None:
        way, threads = case
        path = run.folder / f"{way}-{threads}.gpuspan"
        flags = "--graphs=sampled", "--api=launches"
        with running(run, GPUSPAN, "run", "--output", path, *flags, "--", busy, way, threads) as program:
            time.sleep(4)
        (row,) = run.kernels(path, "--by", "kernel")
        run.note(f"{path.stem}: {row['timed_launches']} of {row['occurrences']} kernels timed")
        run.equal(row["occurrences"], program.count, f"{path.stem}: kernels")
        # A graph that is rebuilt is launched only three times, which is too few for a twin.
        run.equal(row["timed_launches"] > 0, way == "graph", f"{path.stem}: some were timed")

    together(one, [("graph", 1), ("graph", 3), ("rebuild", 3)])


@check("modes-sampled-graphs-hidden")
def twins_are_hidden(run: Run) -> None:
    """With every launch a twin's, a program of the runtime or of the driver has the records that it has without."""
    programs = {
        "runtime": [run.compile("twins.cu", "-std=c++17")],
        "driver": [run.compile("relaunches.cu", "-lcuda"), 10],
    }
    ways = {graphs: [f"--graphs={graphs}", "--api=all", "--share=1"] for graphs in ("whole", "sampled", "nodes")}

    def records(recording: Path) -> Counter[tuple[str, str]]:
        spans = otlp.spans(run.export(recording))
        return Counter((s.activity, s.name) for s in spans if s.activity not in ("summary", None))

    def launches(recording: Path) -> dict[str, int]:
        return {row["kernel"]: row["occurrences"] for row in run.kernels(recording, "--by", "kernel")}

    def one(name: str) -> None:
        paths = {way: path for way, (path, _) in run.survives(programs[name], ways, name=name, env=TRACE).items()}
        got, want = records(paths["sampled"]), records(paths["whole"])
        run.expect(want and got == want, f"{name}: extra records {got - want}, missing {want - got}")
        run.equal(launches(paths["sampled"]), launches(paths["nodes"]), f"{name}: kernels")
        graphs = [s.attributes for s in otlp.spans(run.export(paths["sampled"])) if s.activity == "graph"]
        own, twins = ({g["gpu.graph.id"] for g in graphs if ("gpu.graph.twin" in g) == twin} for twin in (False, True))
        run.expect(twins and twins <= own, f"{name}: twins ran as the graphs {twins}, and the program has {own}")

    together(one, programs)


@check("modes-sampled-graphs-times", alone=True)
def twins_times(run: Run) -> None:
    program = run.compile("relaunches.cu", "-lcuda")
    for queue in 1, 10, 3000:
        recording, _ = run.record([program, queue], "--api=launches", "--graphs=sampled", name=f"queue-{queue}")
        (row,) = run.kernels(recording)
        result = f"{recording.stem}: {row['timed_launches']} of {row['occurrences']} kernels, {row['avg_us']} µs each"
        run.note(result)
        run.expect(row["occurrences"] == 300_000 and 3 < (row["avg_us"] or 0) < 5, result)
        run.equal(run.outcome(GPUSPAN, "kernels", recording).stderr, "", f"{recording.stem}: warnings")


@contextlib.contextmanager
def attached(run, name, flags, program):
    """Runs a program under gpuspan exec with no collector, and gives it and a function that captures it."""
    with tempfile.TemporaryDirectory() as private:
        endpoint = Path(private) / "probe.sock"
        with running(run, GPUSPAN, "exec", "--endpoint", endpoint, *flags, "--", *program) as process:

            def capture(n):
                path = run.folder / f"{name}-{n}.gpuspan"
                where = "--endpoint", endpoint, "--pid", process.pid
                run.command(GPUSPAN, "capture", *where, "--duration", "200ms", "--output", path)
                return path

            yield process, capture


def stays(run, recording):
    return "CUPTI stays attached" in run.outcome(GPUSPAN, "kernels", recording).stderr


@check("modes-on-demand")
def on_demand(run):
    busy = run.compile("busy.cu")

    def one(case):
        way, threads, flags, must_stay = case
        name = f"{way}-{threads}{''.join(flags)}"
        with attached(run, name, ["--mode", "on_demand", *flags], [busy, way, threads]) as (process, capture):
            run.expect("libcupti" not in Path(f"/proc/{process.pid}/maps").read_text(), f"{name}: CUPTI is loaded")
            recordings = [capture(n) for n in range(CAPTURES)]
        run.equal(stays(run, recordings[-1]), must_stay, f"{name}: CUPTI stays")
        for path in recordings if way != "idle" else []:
            expect_calls(run, path, sum(row["occurrences"] for row in run.kernels(path)))

    cases = [("idle", 1, [], False), ("eager", 4, ["--no-preload"], False), ("graph", 1, [], False)]
    together(one, [*cases, ("rebuild", 1, [], False), ("graph", 3, [], True), ("idle", 1, ["--no-preload"], True)])


@check("modes-on-demand-pytorch")
def on_demand_pytorch(run):
    with attached(run, "torch", ["--mode", "on_demand"], python("replays.py")) as (_, capture):
        recordings = [capture(n) for n in range(3)]
    for path in recordings:
        expect_calls(run, path, sum(row["occurrences"] for row in run.kernels(path)))
    run.equal(stays(run, recordings[-1]), False, "CUPTI stays")


@check("modes-origins-reconnect")
def reconnect(run):
    def one(graphs: str) -> None:
        with attached(run, graphs, ["--graphs", graphs], python("replays.py")) as (_, capture):
            capture(0)
            rows = run.kernels(capture(1))
        found = [(row["op"], row["tensor_core_evidence"]) for row in rows]
        run.equal(found, [("captured", "machine_code")], f"{graphs}: what the second collector knows")

    together(one, ["nodes", "sampled"])


@check("modes-origins-update")
def update(run):
    program = run.compile("updated.cu", "-ldl")
    for graphs in "nodes", "sampled":
        recording, _ = run.record([program], f"--graphs={graphs}", name=graphs)
        ops = {int(re.search(r"\d", row["kernel"]).group()): row["op"] for row in run.kernels(recording)}
        run.equal(ops, {1: "first", 2: "second"}, f"{graphs}: ops")


def no_preload(framework, run):
    env = {**TRACE, "PYTHONPATH": str(ROOT / "sdk/python")}
    recording, output = run.record(python("profiled.py", framework), "--no-preload", "--ops=false", env=env)
    run.equal(output.split()[:1], ["6"], "kernels that the profiler saw")
    spans = otlp.spans(run.export(recording))
    for region, count in ("before", 5), ("after", 7):
        work = [w for s in spans if s.name == region for w in s.below("kernel") + s.below("graph")]
        run.equal(len(work), count, f"launches {region} the profiler")


for name in "torch", "jax":
    check(f"modes-no-preload-{name}")(functools.partial(no_preload, name))
