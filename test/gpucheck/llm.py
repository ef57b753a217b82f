"""What the checks of real LLM servers share: a collector in front of a real Jaeger, and their clients."""

import contextlib
import itertools
import json
import os
import random
import secrets
import subprocess
import sys
import tempfile
import threading
import time
from collections import namedtuple
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import GPUSPAN, ROOT, free_port, wait_for

sys.path.append(str(ROOT / "bench/overhead"))
import llm_model
import llm_servers
from collector import DIRECT, backend

__all__ = ["DIRECT", "backend", "llm_model", "llm_servers"]

Node = namedtuple("Node", "attach endpoint grpc http jaeger traces metrics flight")
Sent = namedtuple("Sent", "trace tenant start end text")
TENANTS = ("red", "green", "blue")


def field(summary, name):
    return summary.attributes.get(f"gpu.summary.{name}")


def answers(url):
    with contextlib.suppress(OSError), DIRECT.open(url, timeout=10):
        return True
    return False


@contextlib.contextmanager
def jaeger(run):
    """Gives the address at which Jaeger takes spans, and that of its query API."""
    spans, query = free_port(), free_port()
    ports = {"JAEGER_OTLP_GRPC_PORT": str(spans), "JAEGER_QUERY_HTTP_PORT": str(query)}
    command = [ROOT / "build/jaeger", "--config", ROOT / "test/e2e/testdata/jaeger.yaml"]
    with (
        open(run.folder / "jaeger.log", "w") as log,
        subprocess.Popen(command, env={**os.environ, **ports}, stderr=log) as process,
    ):
        try:
            wait_for(lambda: answers(f"http://127.0.0.1:{query}/api/services"), "Jaeger start")
            yield f"127.0.0.1:{spans}", f"http://127.0.0.1:{query}"
        finally:
            process.terminate()


@contextlib.contextmanager
def node(run):
    """Runs a collector with the default limits and `slow_step: auto`. Its files are complete once the block ends."""
    traces, metrics, flight = run.folder / "traces.jsonl", run.folder / "metrics.jsonl", run.folder / "flight"
    grpc, http = f"127.0.0.1:{free_port()}", f"127.0.0.1:{free_port()}"
    with tempfile.TemporaryDirectory() as private, jaeger(run) as (backend, query):
        endpoint = Path(private) / "probe.sock"
        recorder = {"directory": str(flight), "slow_step": "auto", "min_interval": "2s"}
        batch = {"sizer": "bytes", "min_size": 1 << 20, "max_size": 3 << 20, "flush_timeout": "200ms"}
        queue = {"sizer": "bytes", "queue_size": 64 << 20, "batch": batch}
        config = {
            "receivers": {
                "gpu": {"collection_interval": "1s", "cuda": {"endpoint": str(endpoint), "flight_recorder": recorder}},
                "otlp": {"protocols": {"grpc": {"endpoint": grpc}, "http": {"endpoint": http}}},
            },
            "processors": {"gpu_requests": {}},
            "exporters": {
                "otlp_grpc": {"endpoint": backend, "tls": {"insecure": True}, "sending_queue": queue},
                "file/traces": {"path": str(traces)},
                "file/metrics": {"path": str(metrics)},
            },
            "service": {
                "telemetry": {"metrics": {"level": "none"}},
                "pipelines": {
                    "traces": {
                        "receivers": ["gpu", "otlp"],
                        "processors": ["gpu_requests"],
                        "exporters": ["otlp_grpc", "file/traces"],
                    },
                    "metrics": {"receivers": ["gpu"], "exporters": ["file/metrics"]},
                },
            },
        }
        with run.serve(config):
            attach = [GPUSPAN, "exec", "--endpoint", endpoint, "--"]
            yield Node(attach, endpoint, grpc, http, query, traces, metrics, flight)


def in_jaeger(collector, trace):
    """Returns the names of the spans that Jaeger has of a trace, each with its parent's name or None."""
    try:
        with DIRECT.open(f"{collector.jaeger}/api/traces/{trace}", timeout=10) as reply:
            spans = json.load(reply)["data"][0]["spans"]
    except OSError:
        return []
    names = {span["spanID"]: span["operationName"] for span in spans}
    parents = [[r["spanID"] for r in span["references"] if r["refType"] == "CHILD_OF"] for span in spans]
    found = [(span["operationName"], names.get(of[0]) if of else None) for span, of in zip(spans, parents, strict=True)]
    return sorted(found, key=lambda pair: pair[0])


def expect_summaries_in_jaeger(run, collector, sent, request_name):
    want = sorted([("gpu summary", request_name), (request_name, None)], key=lambda pair: pair[0])
    last = max(sent, key=lambda request: request.end)
    deadline = time.monotonic() + 15
    while in_jaeger(collector, last.trace) != want and time.monotonic() < deadline:
        time.sleep(0.2)
    time.sleep(1)  # batches can overtake each other
    wrong = [(r.trace, got) for r in sent if (got := in_jaeger(collector, r.trace)) != want]
    run.note(f"{len(sent) - len(wrong)} of {len(sent)} requests have exactly one summary in Jaeger")
    run.expect(not wrong, f"traces in Jaeger: {wrong[:3]}")


class Client:
    """Sends each request in a new trace, for the tenants in turn, and notes when."""

    def __init__(self, server):
        self.server, self.sent = server, []
        self._prompts, self._tenants = random.Random(0), itertools.cycle(TENANTS)

    def prompt(self, length):
        return llm_servers.random_prompt(length, self._prompts)

    def ask(self, prompt, tokens):
        trace, tenant, start = secrets.token_hex(16), next(self._tenants), time.time_ns()
        headers = {"traceparent": f"00-{trace}-{secrets.token_hex(8)}-01", "X-Tenant": tenant}
        reply = self.server.complete(prompt, tokens, headers)
        sent = Sent(trace, tenant, start, time.time_ns(), reply.text)
        self.sent.append(sent)
        return sent

    @contextlib.contextmanager
    def under_load(self, users):
        """Keeps so many requests of mixed sizes under way during the block."""
        done = threading.Event()

        def keep_asking(user):
            sizes = random.Random(user)
            while not done.is_set():
                self.ask(self.prompt(sizes.randint(16, 160)), sizes.randint(32, 128))

        with ThreadPoolExecutor(users) as pool:
            loops = [pool.submit(keep_asking, user) for user in range(users)]
            try:
                yield
            finally:
                done.set()
        for loop in loops:
            loop.result()


def greedy_outputs(client):
    """Outputs depend on what else is in a batch, so the requests go one at a time.

    Each new client sends the same prompts. Ask a server only once, since it answers a known prompt by other kernels.
    """
    return [client.ask(client.prompt(length), 48).text for length in (5, 17, 64, 200, 333, 900)]


def expect_same_outputs(run, client, untraced):
    want = greedy_outputs(Client(untraced))
    run.equal(greedy_outputs(client), want, "greedy outputs")
    different = len({word for text in want for word in text.split()})
    run.note(f"{len(want)} greedy outputs of 48 tokens, with {different} different tokens among them")
    run.expect(different > len(want), "the outputs are too uniform to prove anything")
