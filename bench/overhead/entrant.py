"""One contender's worker process, as the driver sees it."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from contenders import Launch, Place
from estimate import Turn
from report import Result
from usage import Usage, family, usage

HERE = Path(__file__).resolve().parent
PATIENCE = 120
FIRST_KERNEL = "import ctypes, sys; sys.exit(ctypes.CDLL(sys.argv[1]).storm(1))"


class Entrant:
    def __init__(self, launch: Launch, place: Place, storm: Path, result: Result) -> None:
        self.launch, self.place, self.storm, self.result = launch, place, str(storm), result
        self.log = place.cleanup.enter_context((place.folder / "log").open("w"))

    def spawn(self, *arguments: str) -> "subprocess.Popen[bytes]":
        # A fixed hash seed takes one cause of difference out of the workers.
        environment = {**os.environ, "PYTHONHASHSEED": "0", **self.launch.environment}
        command = [*self.launch.wrapper, sys.executable, *arguments]
        return subprocess.Popen(
            command, env=environment, cwd=self.place.folder, stdout=self.log, stderr=self.log, start_new_session=True
        )

    def time_start(self) -> None:
        """Times a whole Python program that launches one kernel."""
        start = time.perf_counter()
        if self.spawn("-c", FIRST_KERNEL, self.storm).wait():
            raise RuntimeError(f"a program of one kernel failed; see {self.log.name}")
        self.result.start_seconds = time.perf_counter() - start

    def start(self, core: int) -> None:
        address = str(self.place.endpoint.with_suffix(".turns"))
        self.server = self.place.cleanup.enter_context(socket.create_server(address, family=socket.AF_UNIX))
        self.process = self.spawn(str(HERE / "worker.py"), address, self.storm, str(core), *self.launch.worker_flags)
        self.place.cleanup.callback(self.kill)

    def kill(self) -> None:
        if self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()

    def connect(self) -> None:
        self.server.settimeout(0.2)
        deadline = time.monotonic() + PATIENCE
        while self.process.poll() is None and time.monotonic() < deadline:
            with suppress(socket.timeout):
                self.connection = Connection(self.server.accept()[0].detach())
                self.pid = self.connection.recv()
                return
        raise RuntimeError(f"its worker did not start; see {self.log.name}")

    def ask(self, request: object) -> Any:
        with suppress(EOFError, OSError):
            self.connection.send(request)
            if self.connection.poll(PATIENCE):
                return self.connection.recv()
        raise RuntimeError(f"its worker ended or hung; see {self.log.name}")

    def usage(self) -> tuple[Usage, Usage]:
        """Of the program, and of the tracer's processes beside it."""
        beside = family(self.process.pid) - family(self.pid)
        return usage([self.pid]), usage(beside | ({self.launch.collector_pid} if self.launch.collector_pid else set()))

    def begin(self) -> None:
        self.before = self.usage()

    def take_turn(self, workload: str) -> None:
        turn = Turn(time.monotonic(), self.ask(workload))
        self.result.turns.setdefault(workload, []).append(turn)

    def end(self) -> None:
        (program, beside), result = self.usage(), self.result
        result.program_cpu, result.program_mib = program.cpu_seconds - self.before[0].cpu_seconds, program.peak_mib
        if beside.peak_mib:
            result.beside_cpu, result.beside_mib = beside.cpu_seconds - self.before[1].cpu_seconds, beside.peak_mib
        self.connection.send(None)

    def wait(self) -> None:
        if self.launch.tally:
            self.process.wait(PATIENCE)
        self.kill()  # A peer's report takes minutes to write, and is no part of a step's time.

    def count(self) -> None:
        if self.launch.tally:
            self.result.work, self.result.lost = self.launch.tally()
