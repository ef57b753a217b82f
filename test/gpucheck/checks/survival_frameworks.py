"""PyTorch and JAX programs have the same output and exit status traced as untraced."""

import functools
import os
import sys

import otlp
from harness import PROGRAMS, ROOT, Run, check, python, together

from checks.survival import CONTINUOUS, NODES, SAMPLED, TRACE, TWINS

CUDA_12 = ROOT / "build/cuda-12"


def occurrences(run, recording, word):
    return sum(row["occurrences"] for row in run.kernels(recording) if word in row["kernel"])


@check("survival-workers")
def workers(run):
    runs = run.survives(python("workers.py"), {**NODES, **SAMPLED}, status=5)
    for way, (recording, _) in runs.items():
        run.equal(occurrences(run, recording, "BitwiseXor"), 4 * 16, f"kernels, one for each batch, {way}")


@check("survival-torchrun")
def torchrun(run):
    launcher = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"]
    runs = run.survives([*launcher, "--nproc-per-node=2", PROGRAMS / "all_reduce.py"], {**NODES, **SAMPLED})
    for way, (recording, _) in runs.items():
        run.equal(occurrences(run, recording, "AllReduce"), 2 * (5 + 3), f"collectives, {way}")


def own_profiler(framework, run):
    env = {**TRACE, "PYTHONPATH": str(ROOT / "sdk/python")}
    ways = {"whole": CONTINUOUS["whole"], **TWINS, **SAMPLED}
    recording, got = run.survives(python("profiled.py", framework), ways, env=env)["whole"]
    run.equal(got.stdout.split()[:1], ["6"], "kernels that the profiler saw")
    spans = otlp.spans(run.export(recording))
    for region, count in ("before", 5), ("after", 7):
        ranges = [s for s in spans if s.name == region]
        work = [w for r in ranges for w in r.below("kernel") + r.below("graph")]
        run.equal(len(work), count, f"launches {region} the profiler")
        start, end = min(r.start for r in ranges), max(r.end for r in ranges)
        run.expect(all(start <= w.start <= w.end <= end + 1e6 for w in work), f"work lies outside the region {region}")
    run.expect(any("gpu.summary.untraced_ns" in s.attributes for s in spans), "the gap is not marked")


def graphs_after_profiler(scene: str, output: str, is_whole: bool, run: Run) -> None:
    """The output is worked out from the program, since JAX's profiler can crash its scene when that runs untraced."""
    env = {**TRACE, "PYTHONPATH": str(ROOT / "sdk/python")}
    ways = {"whole": CONTINUOUS["whole"], **TWINS}

    def one(way: str) -> None:
        recording, stdout = run.record(python("profiled_graphs.py", scene), *ways[way], name=way, env=env)
        run.equal(stdout.split(), output.split(), f"{way}: the output")
        spans = otlp.spans(run.export(recording))
        for region, want in ("before", 5), ("after", 5 if is_whole else 0):
            graphs = [w for s in spans if s.name == region for w in s.below("graph")]
            run.equal(len(graphs), want, f"{way}: graphs traced whole {region} the profiler")

    together(one, ways)


# Each scene's output, and whether its graphs are traced whole afterwards.
GRAPH_SCENES = {
    "torch-replays": (f"3 3 {1024 * (1 + 30 + 5 + 2 * (3 + 250) + 5 + 4096)}", True),
    "torch-captures": (f"3 3 {1024 * (1 + 30 + 5 + 2 * 3 + 3 * (2 * (1 + 250) + 5))}", False),
    "jax-replays": (f"{1024 * (3**8 + (3**8 - 1) // 2)}", True),
}

for name in "torch", "jax":
    check(f"survival-profiler-{name}")(functools.partial(own_profiler, name))
for name, expected in GRAPH_SCENES.items():
    check(f"survival-profiler-{name}")(functools.partial(graphs_after_profiler, name, *expected))


@check("survival-cuda-12-and-13")
def two_versions(run):
    env = {"LD_LIBRARY_PATH": os.pathsep.join(filter(None, [str(CUDA_12), os.getenv("LD_LIBRARY_PATH")]))}

    def load(when):
        runs = run.survives(python("two_runtimes.py", CUDA_12, when), {**NODES, **SAMPLED}, name=when, env=env)
        recording, _ = runs["nodes"]
        run.equal(occurrences(run, recording, "BitwiseXor"), 1, f"CUDA 13's kernel, {when}")
        memsets = [s.attributes.get("gpu.memset.bytes") for s in otlp.spans(run.export(recording))]
        run.expect(777 in memsets, f"CUDA 12's memset is missing, {when}")

    together(load, ["early", "late"])
