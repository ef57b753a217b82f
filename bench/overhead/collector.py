"""Runs otelcol-gpu: as a node's collector, and as a backend that discards what it gets."""

import json
import socket
import subprocess
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

ROOT = Path(__file__).resolve().parents[2]
START_SECONDS = 30
# The loopback servers are never behind the user's proxy.
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class Collector(NamedTuple):
    pid: int
    endpoint: Path
    metrics_port: int
    telemetry_port: int


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return int(server.getsockname()[1])


def total(port: int, *names: str) -> int:
    with DIRECT.open(f"http://127.0.0.1:{port}/metrics", timeout=10) as reply:
        return sum_series(reply.read().decode(), names)


def sum_series(page: str, names: tuple[str, ...]) -> int:
    """Sums the measured series of the named metrics. A counter that never moved has none."""
    lines = (line for line in page.splitlines() if 'gpu_estimated="true"' not in line)
    samples = (line for line in lines if line.partition("{")[0].partition(" ")[0].removesuffix("_total") in names)
    return round(sum(float(line.rpartition(" ")[2]) for line in samples))


@contextmanager
def running(folder: Path, config: dict[str, Any]) -> Iterator[int]:
    path, log = folder / "collector.yaml", folder / "collector.log"
    path.write_text(json.dumps(config))
    with (
        log.open("w") as errors,
        subprocess.Popen([ROOT / "bin/otelcol-gpu", "--config", path], stderr=errors) as child,
    ):
        try:
            deadline = time.monotonic() + START_SECONDS
            while "Everything is ready" not in log.read_text():
                if child.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"the collector did not start; see {log}")
                time.sleep(0.02)
            yield child.pid
        finally:
            child.terminate()


@contextmanager
def backend(folder: Path) -> Iterator[str]:
    address = f"127.0.0.1:{free_port()}"
    config = {
        "receivers": {"otlp": {"protocols": {"grpc": {"endpoint": address}}}},
        "exporters": {"debug": {"verbosity": "basic"}},
        "service": {
            "telemetry": {"metrics": {"level": "none"}},
            "pipelines": {"traces": {"receivers": ["otlp"], "exporters": ["debug"]}},
        },
    }
    with running(folder, config):
        yield address


@contextmanager
def node(folder: Path, endpoint: Path, backend_address: str) -> Iterator[Collector]:
    metrics, telemetry = free_port(), free_port()
    reader = {"pull": {"exporter": {"prometheus": {"host": "127.0.0.1", "port": telemetry}}}}
    batch = {"sizer": "bytes", "min_size": 1 << 20, "max_size": 3 << 20, "flush_timeout": "1s"}
    config = {
        "receivers": {"gpu": {"collection_interval": "2s", "cuda": {"endpoint": str(endpoint)}}},
        "exporters": {
            "otlp_grpc": {
                "endpoint": backend_address,
                "tls": {"insecure": True},
                "sending_queue": {"sizer": "bytes", "queue_size": 256 << 20, "batch": batch},
            },
            "prometheus": {"endpoint": f"127.0.0.1:{metrics}", "resource_constant_labels": {"included": ["*"]}},
        },
        "service": {
            "telemetry": {"metrics": {"readers": [reader]}},
            "pipelines": {
                "traces": {"receivers": ["gpu"], "exporters": ["otlp_grpc"]},
                "metrics": {"receivers": ["gpu"], "exporters": ["prometheus"]},
            },
        },
    }
    with running(folder, config) as pid:
        yield Collector(pid, endpoint, metrics, telemetry)
