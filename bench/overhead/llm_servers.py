"""Starts real vLLM and llama-server on loopback, and sends them requests. The GPU checks use this too."""

import importlib.util
import json
import os
import random
import shlex
import shutil
import signal
import subprocess
import sys
import time
import urllib.request
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, Optional

from collector import DIRECT, free_port
from llm_model import FIRST_WORD, VOCABULARY

MODEL_NAME = "dummy-1b"
START_SECONDS, REPLY_SECONDS, STOP_SECONDS = 300, 60, 20
OFFLINE = {
    "HF_HUB_OFFLINE": "1",
    "VLLM_NO_USAGE_STATS": "1",
    "VLLM_HOST_IP": "127.0.0.1",
    "GLOO_SOCKET_IFNAME": "lo",
    "NCCL_SOCKET_IFNAME": "lo",
}


class Reply(NamedTuple):
    text: str
    tokens: int


class Server(NamedTuple):
    process: subprocess.Popen[bytes]
    port: int
    log: Path

    def wait_until_ready(self) -> None:
        deadline = time.monotonic() + START_SECONDS
        while self.process.poll() is None and time.monotonic() < deadline:
            try:
                DIRECT.open(f"http://127.0.0.1:{self.port}/health", timeout=REPLY_SECONDS).close()
                return
            except OSError:
                time.sleep(0.2)
        raise RuntimeError(f"the server did not start; {self.log} ends: {self.log.read_text()[-600:]}")

    def complete(self, prompt: list[int], tokens: int, headers: Optional[Mapping[str, str]] = None) -> Reply:
        """Asks for exactly so many greedy tokens."""
        body = {"model": MODEL_NAME, "prompt": prompt, "max_tokens": tokens, "temperature": 0, "ignore_eos": True}
        request = urllib.request.Request(
            f"http://127.0.0.1:{self.port}/v1/completions",
            json.dumps(body).encode(),
            {"Content-Type": "application/json", **(headers or {})},
        )
        with DIRECT.open(request, timeout=REPLY_SECONDS) as response:
            reply = json.load(response)
        return Reply(reply["choices"][0]["text"], reply["usage"]["completion_tokens"])


def random_prompt(length: int, source: random.Random) -> list[int]:
    return [source.randrange(FIRST_WORD, VOCABULARY) for _ in range(length)]


def vllm_command(model: Path, traces_endpoint: str) -> list[str]:
    """Its cache is small, so that several fit on one GPU. $VLLM_FLAGS adds flags."""
    if importlib.util.find_spec("vllm") is None:
        raise RuntimeError("this needs vLLM; install it for this Python")
    return [
        *(sys.executable, "-m", "vllm.entrypoints.cli.main", "serve", str(model), "--load-format", "dummy"),
        *("--served-model-name", MODEL_NAME, "--otlp-traces-endpoint", traces_endpoint, "--max-num-seqs", "64"),
        *("--gpu-memory-utilization", "0.05", "--kv-cache-memory-bytes", str(1 << 30)),
        *("--compilation-config", '{"cudagraph_mode": "FULL_AND_PIECEWISE"}'),
        *shlex.split(os.environ.get("VLLM_FLAGS", "")),
    ]


def llama_command(model: Path) -> list[str]:
    if shutil.which("llama-server") is None:
        raise RuntimeError("this needs llama.cpp's llama-server, built for CUDA, on PATH")
    return [
        *("llama-server", "--model", str(model), "--alias", MODEL_NAME, "--n-gpu-layers", "99", "--threads", "2"),
        *("--parallel", "8", "--ctx-size", "8192", "--cache-ram", "0", "--offline", "--no-webui"),
    ]


@contextmanager
def serving(command: Sequence[object], folder: Path, environment: Mapping[str, str]) -> Iterator[Server]:
    """Starts a server without waiting for it, and ends it and its workers after the block."""
    folder.mkdir(parents=True, exist_ok=True)
    port, log = free_port(), folder / "server.log"
    arguments = [*map(str, command), "--host", "127.0.0.1", "--port", str(port)]
    # Two vLLMs that compile at once remove each other's files from a shared cache.
    variables = {**os.environ, **OFFLINE, "VLLM_CACHE_ROOT": str(folder / "cache"), **environment}
    with log.open("w") as output:
        process = subprocess.Popen(
            arguments, env=variables, cwd=folder, stdout=output, stderr=output, start_new_session=True
        )
    try:
        yield Server(process, port, log)
    finally:
        process.terminate()
        try:
            process.wait(STOP_SECONDS)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()
