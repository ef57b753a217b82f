"""A program's own client of CUPTI gets what it gets untraced, and tracing goes on after it."""

from harness import Run, check, python, together

from checks.identity import CUPTI_13_2, expect_reloaded
from checks.survival import CONTINUOUS, NODES, SAMPLED, TWINS

SESSIONS = {
    "with-others": "cuda with-others begin-v2 work end-v2",
    "alone": "cuda alone begin-v2 work end-v2",
    "first": "with-others begin-v2 cuda work end-v2",
    "twice": "cuda with-others begin-v2 work end-v2 rest with-others begin-v2 work end-v2",
    "own-records": "cuda alone begin-own-records work end-v2 rest alone begin-own-records work end-v2",
}


def client_session(run, program, name, steps):
    """Returns what the program's profiler saw."""
    runs = run.survives([program, CUPTI_13_2, *steps.split()], {**CONTINUOUS, **SAMPLED}, name=name)
    counts = [row["occurrences"] for row in run.kernels(runs.pop("sampled")[0]) if row["kernel"] == "after"]
    run.equal(counts, [10], f"{name}, sampled: kernels afterwards")
    for way, (recording, got) in runs.items():
        after = [row for row in run.kernels(recording) if row["kernel"] == "after"]
        found = [(row["occurrences"], row["built_for"] is not None, 2 < row["min_us"] < 10) for row in after]
        # The profiler waits only a second for work that is queued, and what is left then is counted as dropped.
        run.expect("blocked" in steps or "dropped" not in got.stderr, f"{name}, {way}: {got.stderr}")
        run.equal(found, [(10, True, True)], f"{name}, {way}: kernels afterwards, their code and their time")
    return set(runs["whole"][1].stdout.splitlines())


@check("survival-profiler-v2")
def subscriber_scoped(run):
    program = run.compile("cupti_client.cu", "-lcuda", "-ldl")
    for seen in together(lambda name: client_session(run, program, name, SESSIONS[name]), SESSIONS):
        run.equal(seen, {"7 kernels, 0 foreign buffers, 0 errors"}, "what the profiler saw")


@check("survival-profiler-beside-graphs", alone=True)
def beside_graphs(run):
    program = run.compile("cupti_client.cu", "-lcuda", "-ldl")
    for step in "begin-beside-launches", "begin-beside-a-blocked-launch":
        seen = client_session(run, program, step, f"cuda {step} end")
        run.equal(seen, {"5 memsets", "10 kernels, 0 foreign buffers, 0 errors"}, f"{step}: what the profiler saw")


# What the program does around a session, and whether its graphs can be traced whole after it.
GRAPH_SESSIONS = {
    "replayed": ("cuda graphs replays begin replay end", True),
    "twice": ("cuda graphs begin replay end replays begin replay end", True),
    "first": ("begin cuda work end rest graphs", True),
    "updated": ("cuda graphs replay begin update replay end", True),
    "changed": ("cuda graphs replay begin change-node replay end", True),
    "captured": ("cuda graphs begin capture replay-added end replays replay-added", False),
    "instantiated": ("cuda graphs begin instantiate end replays replay-added", False),
    "destroyed": ("cuda graphs begin capture replay-added end replays destroy-added", True),
    "threads": ("cuda graphs launchers replays begin replay end-quietly replays begin replay end-quietly", True),
}
BY_NODE_NOTICE = "while any graph exists that was made during the program's own profiler"


@check("survival-profiler-beside-graphs-afterwards")
def graphs_afterwards(run: Run) -> None:
    """CUPTI crashes the program if it goes back to tracing graphs whole when that is not safe."""
    program = run.compile("cupti_client.cu", "-lcuda", "-ldl")
    ways = {"whole": CONTINUOUS["whole"], **TWINS}

    def one(name: str) -> None:
        steps, is_whole = GRAPH_SESSIONS[name]
        runs = run.survives([program, CUPTI_13_2, *steps.split(), "replays", "last-graph"], ways, name=name)
        for way, (recording, got) in runs.items():
            late = [row for row in run.kernels(recording) if row["kernel"] == "late"]
            run.equal(any(row["min_us"] for row in late), not is_whole, f"{name}, {way}: the last graph went by node")
            run.expect(is_whole or BY_NODE_NOTICE in got.stderr, f"{name}, {way}: no notice in {got.stderr}")
            run.expect("cannot be true" not in got.stderr, f"{name}, {way}: {got.stderr}")

    together(one, GRAPH_SESSIONS)


@check("survival-profiler-cpu-only")
def cpu_only(run):
    library = run.compile("reloads.cu", "-lcuda", "-shared", "-Xcompiler", "-fPIC")

    def profile(when):
        runs = run.survives(python("cpu_profiled.py", when, library), {**NODES, **SAMPLED}, name=when)
        rows = {way: run.kernels(recording, "--by", "kernel") for way, (recording, _) in runs.items()}
        for way in rows:
            counts = [row["occurrences"] for row in rows[way] if "sin_kernel" in row["kernel"]]
            run.equal(counts, [10], f"{when}, {way}: kernels")
        expect_reloaded(run, rows["nodes"], when)

    together(profile, ["first", "later"])
