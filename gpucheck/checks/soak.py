"""Fifty million kernels run while the collector is killed twenty times."""

import random
import signal
import subprocess
import time
from collections import Counter
from pathlib import Path
from statistics import median

import restarts
from harness import TIMEOUT, check, wait_for

REPLAYS, SECONDS, KILLS = 50_000, 66, 20
SETUP_TRACE = "1" * 32
HOST_SLACK_MIB = 8


def memory(pid):
    """A process's resident MiB on the host and on the GPU."""
    status = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    query = ["nvidia-smi", "--query-compute-apps=pid,used_memory", "--format=csv,noheader,nounits"]
    on_gpu = dict(line.split(", ") for line in subprocess.check_output(query, text=True).splitlines())
    return int(status["VmRSS"].split()[0]) / 1024, int(on_gpu[str(pid)])


def crash(node, collector, frozen):
    """Kills a collector, at once or after frames have piled up in its socket. Returns the drops that it reported."""
    node.stop_accepting()
    reported = restarts.dropped(node.counts())
    if frozen:
        collector.send_signal(signal.SIGSTOP)
        time.sleep(0.4)
    collector.kill()
    return reported


def soak(run, replays=REPLAYS, seconds=SECONDS, kills=KILLS):
    program = [run.compile("soak.cu", "-ldl"), str(replays)]
    want = run.command(*program, 0)
    samples, drops, jitter = [], Counter(), random.Random(1)
    with restarts.node(run) as node:
        command = [*node.attach, "--graphs=nodes", "--", *program, str(seconds)]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as traced:
            try:
                ready, start = traced.stdout.readline(), time.monotonic()
                for kill in range(kills):
                    with node.collector() as collector:
                        wait_for(lambda: node.counts()["made"], "the probe connect")
                        samples.append(memory(traced.pid))
                        due = start + (kill + 1.5 + jitter.uniform(-0.2, 0.2)) * seconds / (kills + 1.5)
                        time.sleep(max(0, due - time.monotonic()))
                        # The records of the program's start have no summary to be counted in, so they must arrive.
                        wait_for(lambda: node.batches, "the first spans")
                        drops += crash(node, collector, frozen=kill % 2)
                with node.collector():
                    got = ready + traced.communicate(timeout=TIMEOUT)[0]
                    took = time.monotonic() - start
                    wait_for(lambda: not node.counts()["connections"], "the probe's stream end")
                    last = node.counts()
            finally:
                traced.kill()
        summaries = [s for s in node.spans() if s.activity == "summary" and s.trace != SETUP_TRACE]

    run.equal((got, traced.returncode), (want, 0), "results and status")
    kernels, calls = map(int, want.split()[1:3])
    drops += restarts.dropped(last)
    delivered = [sum(s.attributes[f"gpu.summary.{kind}"] for s in summaries) for kind in ("kernels", "calls")]
    run.equal(
        sum(delivered) + sum(drops.values()), kernels + calls, "delivered plus dropped, against the program's count"
    )
    run.equal(last["received"] + sum(restarts.dropped(last).values()), last["made"], "the last collector's own counts")
    marked = sum("gpu.summary.dropped.collector_lost" in s.attributes for s in summaries)
    run.expect(marked, "no summary shows a crash")
    run.note(f"{kernels} kernels and {calls} calls in {took:.0f} s, with {kills} kills")
    run.note(f"delivered {delivered}, dropped {dict(drops)}; {marked} of {len(summaries)} summaries show a crash")

    host, gpu = zip(*samples)
    quarter = max(1, kills // 4)
    early, late = median(host[quarter : 2 * quarter]), median(host[-quarter:])
    run.expect(late - early < HOST_SLACK_MIB, f"host memory grew from {early:.0f} to {late:.0f} MiB")
    run.expect(gpu[-1] <= gpu[quarter], f"GPU memory grew from {gpu[quarter]} to {gpu[-1]} MiB")
    run.note(f"MiB at each restart: host {[round(m) for m in host]}, GPU {list(gpu)}")


check("soak")(soak)
