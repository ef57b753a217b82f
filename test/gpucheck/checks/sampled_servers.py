"""Real vLLM and llama-server give the same text with every eligible launch timed, and their counts equal CUPTI's."""

import contextlib
import time
from typing import Optional

import llm
from harness import GPUSPAN, Run, check
from llm import llm_model, llm_servers

from checks.sampled import CUPTI, EVERY_LAUNCH, expect_counts, rows_of


def same_as_untraced(run: Run, command: list[str], region: Optional[str] = None) -> None:
    ways = {"every": EVERY_LAUNCH, "cupti": CUPTI}
    paths = {way: run.folder / f"{way}.gpuspan" for way in ways}
    with contextlib.ExitStack() as running:
        untraced = running.enter_context(llm_servers.serving(command, run.folder / "untraced", {}))
        servers = {}
        for way, flags in ways.items():
            traced = [GPUSPAN, "run", "--output", paths[way], *flags, "--", *command]
            servers[way] = running.enter_context(llm_servers.serving(traced, run.folder / way, {}))
        for server in untraced, *servers.values():
            server.wait_until_ready()
        llm.expect_same_outputs(run, llm.Client(servers["every"]), untraced)
        llm.greedy_outputs(llm.Client(servers["cupti"]))
        time.sleep(1)  # a server's workers may be ended with no last flush
    rows = rows_of(run, paths["every"], region)
    expect_counts(run, rows, rows_of(run, paths["cupti"], region), "every launch timed")
    counted, timed = (sum(row[key] for row in rows) for key in ("occurrences", "timed_launches"))
    run.note(f"{counted} launches, {timed} of them timed")
    run.expect(timed > counted / 2, "few launches were timed")


@check("sampled-outputs-vllm")
def vllm(run: Run) -> None:
    """Only its steps are compared, since its start-up tunes kernels by their times."""
    model = llm_model.write_for_vllm(run.folder / "model")
    with llm.backend(run.folder) as address:
        same_as_untraced(run, llm_servers.vllm_command(model, f"http://{address}"), "step")


@check("sampled-outputs-llama-server")
def llama_server(run: Run) -> None:
    model = llm_model.write_for_llama_server(run.folder / "model.gguf")
    same_as_untraced(run, llm_servers.llama_command(model))
    model.unlink()
