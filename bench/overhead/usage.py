"""The CPU time and memory of processes, from /proc."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple


class Usage(NamedTuple):
    cpu_seconds: float
    peak_mib: float


def stat(pid: int) -> list[str]:
    """The fields after the command's name, which may hold spaces."""
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()


def family(root: int) -> set[int]:
    parents = {}
    for pid in (int(name) for name in os.listdir("/proc") if name.isdigit()):
        with suppress(OSError):
            parents[pid] = int(stat(pid)[1])
    members = {root}
    while children := {pid for pid, parent in parents.items() if parent in members} - members:
        members |= children
    return members


def usage(pids: Iterable[int]) -> Usage:
    ticks = kib = 0
    for pid in pids:
        with suppress(OSError):
            ticks += sum(map(int, stat(pid)[11:13]))
            peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
            kib += int(peak[1]) if peak else 0
    return Usage(ticks / os.sysconf("SC_CLK_TCK"), kib / 1024)
