"""A program has the same output and exit status as untraced while its collector comes, freezes, dies and returns."""

import contextlib
import signal
import subprocess
import time
from collections import Counter

import restarts
from harness import GPUSPAN, TIMEOUT, check, wait_for

from checks.survival import SAMPLED, build, launches


class Stepper:
    """Steers the survivor's scene "steps"."""

    def __init__(self, process):
        self.process, self.said, self.heard = process, "", process.stdout.readline()

    def step(self, kernels):
        self.said += f"{kernels}\n"
        print(kernels, file=self.process.stdin, flush=True)
        self.heard += self.process.stdout.readline()

    def finish(self):
        self.heard += self.process.communicate(timeout=TIMEOUT)[0]


@contextlib.contextmanager
def stepping(run, attach, program):
    """Runs a program attached, and then expects the same of it untraced."""
    process = subprocess.Popen([*attach, "--", *program], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    try:
        stepper = Stepper(process)
        yield stepper
    finally:
        process.kill()
    want = subprocess.run(program, input=stepper.said, capture_output=True, text=True, timeout=TIMEOUT)
    run.equal((stepper.heard, process.returncode), (want.stdout, want.returncode), "output and status")


def facts(kernel):
    return {key: value for key, value in kernel.attributes.items() if key.startswith(("gpu.kernel.", "hw."))}


def crash_and_return(run, node, program):
    """A collector freezes and dies, and the program ends under the next one, whose counts must add up."""
    with node.collector() as process:
        wait_for(lambda: node.counts()["made"], "the probe connect")
        program.step(2)
        process.send_signal(signal.SIGSTOP)
        program.step(20000)
        process.kill()
    program.step(3)  # absent again
    node.batches.clear()
    with node.collector():
        wait_for(lambda: node.counts()["collector_lost"], "the crash counted")
        program.step(4)
        program.finish()
        wait_for(lambda: not node.counts()["connections"], "the probe's stream end")
        counts = node.counts()
    run.equal(counts["received"] + restarts.dropped(counts).total(), counts["made"], "the last collector's counts")


@check("survival-collector")
def collector(run):
    with restarts.node(run) as node, stepping(run, [*node.attach, "--graphs=nodes"], [build(run), "steps"]) as program:
        program.step(1)  # absent
        with node.collector():  # late, and then stopped in good order
            wait_for(lambda: node.counts()["received"], "the first step")
        known = [facts(s) for s in node.spans() if s.activity == "kernel"]
        crash_and_return(run, node, program)

    scenes = Counter(k["gpu.kernel.name"].split("<")[1][0] for k in known)
    run.equal(scenes, {"7": 1, "8": 2}, "kernels that a late collector got")
    spans = node.spans()
    last = sorted((s for s in spans if s.activity == "kernel"), key=lambda k: k.start)[-6:]
    run.equal({(k.trace, k.parent.parent.name) for k in last}, {("1" * 32, "steps")}, "context and region")
    run.equal([facts(k) for k in last if facts(k) not in known], [], "kernels whose facts changed")
    run.equal({facts(k).get("gpu.kernel.tensor_core_evidence") for k in last}, {"machine_code"}, "evidence")
    marks = {"gpu.summary.cut_off", "gpu.summary.dropped.collector_lost"}
    run.equal(marks & {key for s in spans for key in s.attributes}, marks, "marks of the crash")


@check("survival-collector-sampled")
def collector_of_sampled(run):
    """Every launch is timed meanwhile."""
    with (
        restarts.node(run) as node,
        stepping(run, [*node.attach, *SAMPLED["sampled"]], [build(run), "steps"]) as program,
    ):
        for _ in range(10):
            program.step(1)  # absent
        crash_and_return(run, node, program)

    marks = {key for span in node.spans() for key in span.attributes}
    run.expect("gpu.summary.dropped.collector_lost" in marks, "no summary shows the crash")


@contextlib.contextmanager
def capturing(node, program, path):
    """Starts gpuspan capture, and steps the program meanwhile. The capture lasts until something ends it."""
    wait_for(lambda: node.counts()["connections"], "the probe connect")
    asked = ["--pid", str(program.process.pid), "--duration", "100s", "--endpoint", node.endpoint, "--output", path]
    with subprocess.Popen([GPUSPAN, "capture", *asked], stderr=subprocess.PIPE) as capture:
        capture.stderr.readline()
        for _ in range(10):
            program.step(1)
            time.sleep(0.1)
        yield
        capture.communicate(timeout=TIMEOUT)


@check("survival-on-demand")
def on_demand(run):
    """Its graph was instantiated before tracing began. A crash ends one capture, and the program's exit the next."""
    scenes = ["steps", "captures", "update", "conditional", "threads", "forks", "exit-capturing"]
    recording = run.folder / "second.gpuspan"
    with (
        restarts.node(run) as node,
        stepping(run, [*node.attach, "--mode=on_demand", "--graphs=whole"], [build(run), *scenes]) as program,
    ):
        program.step(1)
        with node.collector() as process, capturing(node, program, run.folder / "first.gpuspan"):
            process.kill()
        for _ in range(5):
            time.sleep(0.1)
            program.step(1)
        with node.collector(), capturing(node, program, recording):
            program.finish()
    seen = launches(run, recording)
    run.expect(seen.get(8) and seen.get(4) == 32 * 400, f"the second capture has {seen}")
    run.note(f"kernels of each scene in the second capture: {seen}")
