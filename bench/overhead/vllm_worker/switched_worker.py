"""A vLLM worker that switches gpuspan off in every other step, and times the steps. See run_servers.py.

If $SWITCHED is `hooks`, it goes round only the hooks in vLLM. If it is `mode`, it switches the whole mode.
"""

import json
import os
import sys
import time
from pathlib import Path
from typing import Any, Optional

from vllm.v1.worker.gpu_worker import Worker

sys.path.append(str(Path(__file__).resolve().parents[1]))
from switch import Level, ModeSwitch


class SwitchedWorker(Worker):  # type: ignore[misc]
    """Writes a line to steps.jsonl for each step that only decodes: its batch's size, if it was on, and its time."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._switch: Optional[ModeSwitch] = None
        self._batch_size = 0
        self._starts: list[float] = []
        self._ends: list[float] = []

    def execute_model(self, scheduler_output: Any) -> Any:
        """A step lasts until the next one comes, so that the scheduler's part of it counts."""
        if self._starts:
            self._ends.append(time.perf_counter())
        batch_size = len(scheduler_output.num_scheduled_tokens)
        only_decodes = scheduler_output.total_num_scheduled_tokens == batch_size > 0
        if not only_decodes or scheduler_output.scheduled_new_reqs or scheduler_output.finished_req_ids:
            self._write_steps()
            self._set_mode(True)
            return Worker.execute_model(self, scheduler_output)
        if self._switch is None and os.environ["SWITCHED"] == "mode":
            self._switch = ModeSwitch()
        is_on = _is_on(len(self._starts))
        self._set_mode(is_on)
        execute = Worker.execute_model if is_on else Worker.execute_model.__wrapped__
        self._batch_size = batch_size
        self._starts.append(time.perf_counter())
        return execute(self, scheduler_output)

    def _set_mode(self, is_on: bool) -> None:
        if self._switch is not None:
            self._switch.set(Level.MODE if is_on else Level.UNTRACED)

    def _write_steps(self) -> None:
        """Writes whole pairs, each of one step on and one off. The last step ends a request, and is left out."""
        starts, self._starts = self._starts, []
        ends, self._ends = self._ends, []
        with open("steps.jsonl", "a") as file:
            for step in range((len(starts) - 1) // 2 * 2):
                print(json.dumps([self._batch_size, _is_on(step), ends[step] - starts[step]]), file=file)


def _is_on(step: int) -> bool:
    """Goes on, off, off, on, and turns that round every 16 steps, as often as a request takes a new block."""
    return (step % 4 in (0, 3)) == (step // 16 % 2 == 0)
