"""Marks each step of vLLM's GPU worker with the requests that it serves."""

from __future__ import annotations

import functools
from array import array
from typing import Any, NamedTuple

from .. import _current, _failure
from .hooking import TASK, Switch, checked_method, key_of

# A request's phase in a step, as docs/internals/format.md numbers them.
_FIRST_PREFILL, _PREFILL, _DECODE = 1, 2, 3
# vLLM warms its kernels up with made-up requests. A client's ids have other prefixes.
_WARM_UP = "_warmup_"


class _Batch(NamedTuple):
    """What the probe takes to start a step."""

    phase: bytes
    model: bytes
    keys: bytes
    tokens: bytes
    phases: bytes
    size: int


# For a step whose requests are not known. Those under way then get no share, rather than one that is too small.
_UNKNOWN = _Batch(b"unknown batch", b"", b"", b"", b"", 0)


class _Requests:
    """Follows a worker's requests from step to step. vLLM sends a worker only what has changed."""

    def __init__(self, model: str) -> None:
        self._model = model.encode(errors="replace")
        self.keys: dict[str, int] = {}
        self._prompt_left: dict[str, int] = {}
        self._new: set[str] = set()
        # Embedding models never sample.
        self.sample = False
        # Most steps decode the same requests as the one before. This has that step's tokens and batch.
        self._decoding: tuple[dict[str, int], _Batch] | None = None

    def batch_of(self, scheduled: Any) -> _Batch | None:
        """Takes each of the scheduler's outputs. Returns None for one that serves no client."""
        if scheduled.finished_req_ids or scheduled.scheduled_new_reqs:
            self._update(scheduled)
        tokens = scheduled.num_scheduled_tokens
        if self._decoding is not None and self._decoding[0] == tokens:
            return self._decoding[1]
        if not tokens or not self.keys:
            return None
        phases = self._phases(scheduled)
        keys = array("Q", map(self.keys.__getitem__, tokens)).tobytes()
        batch = _Batch(_name_of(phases), self._model, keys, array("I", tokens.values()).tobytes(), phases, len(phases))
        self._decoding = (dict(tokens), batch) if batch.phase == b"decode" else None
        return batch

    def _update(self, scheduled: Any) -> None:
        self._decoding = None
        # One id can be in both, if a client has used it again.
        for request_id in scheduled.finished_req_ids:
            self.keys.pop(request_id, None)
            self._prompt_left.pop(request_id, None)
        for request in scheduled.scheduled_new_reqs:
            if request.req_id.startswith(_WARM_UP):
                continue
            self.keys[request.req_id] = key_of(request.req_id)
            self._prompt_left[request.req_id] = _prompt_length(request) - request.num_computed_tokens
            self._new.add(request.req_id)
            self.sample = request.sampling_params is not None

    def _phases(self, scheduled: Any) -> bytes:
        tokens = scheduled.num_scheduled_tokens
        if not self._prompt_left and scheduled.total_num_scheduled_tokens == len(tokens):
            return bytes([_DECODE]) * len(tokens)
        drafts = scheduled.scheduled_spec_decode_tokens
        return bytes(self._phase(name, count - len(drafts.get(name, ()))) for name, count in tokens.items())

    def _phase(self, request_id: str, tokens: int) -> int:
        left = self._prompt_left.pop(request_id, 0)
        if left > tokens:
            self._prompt_left[request_id] = left - tokens
        if request_id in self._new:
            self._new.remove(request_id)
            return _FIRST_PREFILL
        # A request that was preempted computes its tokens again, which is prefill too.
        return _PREFILL if left > 0 or tokens > 1 else _DECODE


def _prompt_length(request: Any) -> int:
    return len(request.prompt_embeds if request.prompt_token_ids is None else request.prompt_token_ids)


def _name_of(phases: bytes) -> bytes:
    decoding = phases.count(_DECODE)
    if decoding == len(phases):
        return b"decode"
    return b"mixed" if decoding else b"prefill"


class _Steps:
    """Opens and closes the steps of a process's one worker. It never raises an error of its own."""

    def __init__(self) -> None:
        self._switch = Switch()
        self._requests: _Requests | None = None
        self._open: int | None = None
        self._start_step, self._end_step = _current.probe.step_functions(None)

    def begin(self, worker: Any, scheduled: Any) -> None:
        if self._open is not None:
            self.end()
        if not self._switch.on:
            return
        try:
            if self._requests is None:
                self._requests = _Requests(worker.model_config.served_model_name)
            batch = self._requests.batch_of(scheduled)
        except Exception as error:
            self._switch.step_back(error)
            batch = _UNKNOWN if self._requests is not None and self._requests.keys else None
        if batch is not None:
            self._open = self._start_step(batch)

    def will_sample(self) -> bool:
        return self._switch.on and self._requests is not None and self._requests.sample

    def end(self) -> None:
        step, self._open = self._open, None
        if step is not None:
            self._end_step(step)


def follow_worker(module: Any) -> None:
    with _failure.contained(TASK):
        _follow(module.Worker)


def _follow(worker_class: Any) -> None:
    execute = checked_method(worker_class, "execute_model", "scheduler_output")
    # From 0.11.1, execute_model may return None, and sample_tokens then finishes the step.
    samples_apart = hasattr(worker_class, "sample_tokens")
    sample = checked_method(worker_class, "sample_tokens") if samples_apart else None
    steps = _Steps()

    @functools.wraps(execute)
    def execute_model(worker: Any, scheduler_output: Any, *args: Any, **kwargs: Any) -> Any:
        steps.begin(worker, scheduler_output)
        goes_on = False
        try:
            output = execute(worker, scheduler_output, *args, **kwargs)
            goes_on = output is None and samples_apart and steps.will_sample()
            return output
        finally:
            if not goes_on:
                steps.end()

    worker_class.execute_model = execute_model
    if sample is None:
        return

    @functools.wraps(sample)
    def sample_tokens(*args: Any, **kwargs: Any) -> Any:
        try:
            return sample(*args, **kwargs)
        finally:
            steps.end()

    worker_class.sample_tokens = sample_tokens
