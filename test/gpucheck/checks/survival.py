"""A CUDA C++ program has the same output and exit status traced as untraced, whatever it does."""

import json
import re
import signal

import otlp
from harness import GPUSPAN, check, together

from checks.identity import CUPTI_13_2

NODES = {"nodes": []}
CONTINUOUS = {**NODES, "whole": ["--api=launches", "--graphs=whole"]}
NO_SHIM = {"no-preload": ["--no-preload"]}
SAMPLED = {"sampled": ["--mode=sampled", "--share=1"]}
TWINS = {"sampled-graphs": ["--graphs=sampled", "--api=launches", "--share=1"]}
OTHER_MODES = {
    **TWINS,
    **SAMPLED,
    "on_demand": ["--mode=on_demand"],
    "light": ["--mode=light"],
}
TRACE = {"TRACEPARENT": f"00-{'1' * 32}-{'1' * 16}-01"}


def launches(run, recording):
    """How often each scene's kernel ran."""
    rows = run.kernels(recording, "--by", "kernel")
    return {int(row["kernel"].split("<")[1][0]): row["occurrences"] for row in rows if "mix<" in row["kernel"]}


def build(run):
    return run.compile("survivor.cu", "-ldl")


@check("survival-graphs-threads-forks")
def scenes(run):
    program = [build(run), "captures", "update", "conditional", "threads", "forks"]
    runs = run.survives(program, {**CONTINUOUS, **NO_SHIM, **OTHER_MODES})
    eager = {4: 32 * 400, 5: 300, 6: 10}
    for way in ("nodes", "no-preload"):
        run.equal(launches(run, runs[way][0]), {1: 36, 2: 30, 3: 15, **eager}, f"kernels, {way}")
    run.equal(launches(run, runs["sampled"][0]), {1: 36, 2: 30, **eager}, "kernels, but for the conditional ones")
    run.equal(launches(run, runs["whole"][0]), eager, "kernels outside graphs")
    graphs = sum(s.activity == "graph" for s in otlp.spans(run.export(runs["whole"][0])))
    run.equal(graphs, 12 + 10 + 3, "graphs traced whole")


@check("survival-exits")
def exits(run):
    program = build(run)
    statuses = {"exit-thread": 5, "exit-running": 6, "exit-capturing": 7, "exit-handler": 8, "_exit": 9}

    def end(scene):
        ways = {**NODES, **OTHER_MODES} if scene in ("exit-running", "exit-capturing") else {**NODES, **SAMPLED}
        runs = run.survives([program, "plain", scene], ways, statuses[scene], scene)
        for way in "nodes", "sampled":
            run.equal(launches(run, runs[way][0]), {6: 10}, f"kernels before {scene}, {way}")

    together(end, statuses)


@check("survival-signals")
def signals(run):
    program = build(run)
    fatal = {"sigterm": signal.SIGTERM, "sigkill": signal.SIGKILL, "abort": signal.SIGABRT}

    def end(scene):
        runs = run.survives([program, "plain", "rest", scene], {**NODES, **SAMPLED}, 128 + fatal[scene], scene, TRACE)
        recording, got = runs["nodes"]
        run.equal(launches(run, runs["sampled"][0]), {6: 10}, f"kernels before {scene}, sampled")
        run.equal(launches(run, recording), {6: 10}, f"kernels before {scene}")
        run.expect("without a last flush" in got.stderr, f"no warning after {scene}: {got.stderr}")
        # A span has a summary for each 10 s, and on a busy GPU the program can take longer than that.
        summaries = [s.attributes for s in otlp.spans(run.export(recording)) if s.activity == "summary"]
        summaries.sort(key=lambda summary: summary.get("gpu.summary.part", 0))
        marks = [summary.get("gpu.summary.cut_off", False) for summary in summaries]
        run.equal(marks, [False] * (len(marks) - 1) + [True], f"the marks after {scene}")
        run.equal(sum(summary.get("gpu.summary.kernels", 0) for summary in summaries), 10, f"kernels in {scene}")

    together(end, fatal)


@check("survival-fault")
def fault(run):
    program = run.compile("illegal.cu", "-ldl")

    def variant(name):
        ways = {"nodes": ["--api=launches"], **(OTHER_MODES if name == "later" else SAMPLED)}
        recording, got = run.survives([program, name], ways, 3, name)["nodes"]
        run.expect("request 3: cudaErrorIllegalAddress" in got.stdout, f"{name} printed {got.stdout}")
        spans = otlp.spans(run.export(recording))
        errors = {(s.trace[0], s.name, s.attributes["error.type"]) for s in spans if "error.type" in s.attributes}
        run.expect(("3", "cudaStreamSynchronize", "cudaErrorIllegalAddress") in errors, f"{name}: errors {errors}")
        # Request 3 is a suspect too where CUPTI has lost the times of work that had finished.
        suspects = {s.trace[0] for s in spans if "gpu.summary.fault" in s.attributes}
        run.expect({"2"} <= suspects <= set("123" if name == "beside" else "23"), f"{name}: suspects {suspects}")
        blamed = {s.trace[0] for s in spans if s.activity == "summary" and s.failed}
        run.expect(blamed <= {"2"}, f"{name}: blamed {blamed}")
        return recording

    run.keep(together(variant, ["later", "at-once", "beside"])[0], "illegal.gpuspan")


@check("survival-read-only")
def read_only(run):
    # Only the program's own view of the mounts changes. As in a container, the kernel's own stay as they are.
    mounts = "$(findmnt -rno TARGET | grep -Ev '^/(proc|sys|dev)')"
    remount = f'for m in {mounts}; do mount -o remount,bind,ro "$m" 2>/dev/null; done'
    confined = ["unshare", "--mount", "sh", "-c", f'{remount}; ! touch a /tmp/a 2>/dev/null && exec "$@"', "sh"]
    runs = run.survives([*confined, build(run), "plain", "update"], {**NODES, **SAMPLED})
    for way, (recording, _) in runs.items():
        run.equal(launches(run, recording), {2: 30, 6: 10}, f"kernels, {way}")


@check("survival-flushes", alone=True)
def flushes(run):
    """A flush that overtakes a thread's record crashes inside CUPTI, unless the probe guards against it."""
    program = run.compile("flushes.cu", "-lcuda", "-ldl")

    def one(number, questions=2000):
        cupti = {"GPUSPAN_CUPTI": str(CUPTI_13_2)} if number % 2 else {}
        seconds = 6 if questions else 2
        recording, launched = run.record([program, seconds, questions], "--api=driver", name=f"run-{number}", env=cupti)
        got = run.outcome(GPUSPAN, "kernels", recording, "--format", "json")
        (row,) = json.loads(got.stdout)
        dropped = sum(map(int, re.findall(r"dropped (\d+) records", got.stderr)))
        run.expect(
            0 <= int(launched) - row["occurrences"] <= dropped, f"{row['occurrences']} of {launched}: {got.stderr}"
        )
        return dropped

    run.note(f"records that came too late: {together(one, range(6))}")
    run.note(f"the same, of launches and their kernels: {[one(number, questions=0) for number in (6, 7)]}")

    recording, launched = run.record([program, 2, 0], *SAMPLED["sampled"], name="sampled")
    run.equal([row["occurrences"] for row in run.kernels(recording)], [int(launched)], "launches, sampled")
