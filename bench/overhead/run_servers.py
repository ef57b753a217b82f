"""Measures what each mode costs real vLLM and llama-server. See docs/internals/performance.md."""

import argparse
import json
import os
import random
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import collector
import llm_model
from contenders import BASELINE, CONTENDERS, Place
from estimate import Turn, added, added_to_mean, over_heats
from llm_servers import Server, llama_command, random_prompt, serving, vllm_command

# Two processes differ by more than these cost, so vLLM's worker switches them on and off, and times its own steps.
# Each has the mode that it runs in, and what is switched.
SWITCHED = {
    "hooks": ("continuous", "hooks"),
    "light-switched": ("light", "mode"),
    "sampled-switched": ("sampled", "mode"),
}
MODES = ["light", "sampled", "continuous", "run", *SWITCHED]
PROMPT_TOKENS, NEW_TOKENS = 64, 96
SWITCHED_REQUESTS, SWITCHED_NEW_TOKENS = (1, 64), 400


class Load(NamedTuple):
    server: str
    requests: int  # at once

    def __str__(self) -> str:
        return f"{self.server}, {self.requests} at once"


# llama-server uses CUDA graphs only for a single request, and can give them up for good after concurrent ones.
LOADS = {
    "vLLM": [Load("vLLM", 1), Load("vLLM", 8), Load("vLLM", 64)],
    "llama-server": [Load("llama-server", 1), Load("llama-server", 8)],
}


def start(kind: str, mode: str, models: Path, place: Place) -> Server:
    contender, switched = SWITCHED.get(mode, (mode, None))
    launch = CONTENDERS[contender][1](place)
    if kind == "vLLM":
        command = vllm_command(models / "vllm", f"http://{place.backend}")
    else:
        command = llama_command(models / "model.gguf")
    environment = {}
    if switched:
        command += ["--worker-cls", "switched_worker.SwitchedWorker"]
        folders = [str(Path(__file__).with_name("vllm_worker")), os.environ.get("PYTHONPATH", "")]
        environment = {"PYTHONPATH": os.pathsep.join(filter(None, folders)), "SWITCHED": switched}
    return place.cleanup.enter_context(serving([*launch.wrapper, *command], place.folder, environment))


def take_turn(server: Server, load: Load, prompts: random.Random, tokens: int = NEW_TOKENS) -> Turn:
    """Sends the requests together, and times them until the last has its reply."""
    batch = [random_prompt(PROMPT_TOKENS, prompts) for _ in range(load.requests)]
    with ThreadPoolExecutor(load.requests) as pool:
        began = time.perf_counter()
        replies = list(pool.map(lambda prompt: server.complete(prompt, tokens), batch))
        seconds = time.perf_counter() - began
    if any(reply.tokens != tokens for reply in replies):
        raise RuntimeError(f"a reply is short; see {server.log}")
    return Turn(began, [seconds])


def time_load(servers: dict[str, Server], load: Load, rounds: int) -> dict[str, list[Turn]]:
    """Only one server has requests at a time, in an order that is new in each round."""
    source = random.Random(str(load))
    with ThreadPoolExecutor(len(servers)) as pool:  # an untimed turn, in which kernels may be compiled
        list(pool.map(lambda server: take_turn(server, load, random.Random(str(load) + "warm")), servers.values()))
    turns: dict[str, list[Turn]] = {mode: [] for mode in servers}
    for _ in range(rounds):
        for mode in source.sample(list(servers), len(servers)):
            turns[mode].append(take_turn(servers[mode], load, source))
    return turns


def time_switched(server: Server, mode: str, requests: int, rounds: int) -> dict[str, list[Turn]]:
    """Returns the steps that the worker timed itself, switched on and off."""
    source = random.Random(mode)
    for _ in range(rounds):
        take_turn(server, Load("vLLM", requests), source, SWITCHED_NEW_TOKENS)
    turns: dict[str, list[Turn]] = {BASELINE: [], mode: []}
    for number, line in enumerate(server.log.with_name("steps.jsonl").read_text().splitlines()):
        batch_size, is_on, seconds = json.loads(line)
        if batch_size == requests:
            turns[mode if is_on else BASELINE].append(Turn(number, [seconds]))
    return turns


def run_heat(args: argparse.Namespace, models: Path, out: Path) -> dict[Load, dict[str, list[Turn]]]:
    with ExitStack() as cleanup:
        out.mkdir()
        sockets = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))  # a socket's path must be short
        backend = cleanup.enter_context(collector.backend(out))
        servers: dict[str, dict[str, Server]] = defaultdict(dict)
        for kind in args.servers:
            for mode in dict.fromkeys([BASELINE, *args.modes]):
                if kind == "vLLM" or mode not in SWITCHED:
                    name = f"{kind}-{mode}"
                    (out / name).mkdir()
                    place = Place(out / name, sockets / f"{name}.sock", backend, Path(), cleanup)
                    servers[kind][mode] = start(kind, mode, models, place)
        for of_kind in servers.values():
            for server in of_kind.values():
                server.wait_until_ready()
        switched = {mode: servers["vLLM"].pop(mode) for mode in SWITCHED if mode in servers.get("vLLM", {})}
        compared = [kind for kind in servers if len(servers[kind]) > 1]
        loads = [load for kind in compared for load in LOADS[kind] if load.requests <= args.most_requests]
        heat = {load: time_load(servers[load.server], load, args.rounds) for load in loads}
        for mode, server in switched.items():
            for requests in SWITCHED_REQUESTS:
                heat[Load(mode, requests)] = time_switched(server, mode, requests, args.switched_rounds)
        return heat


def describe(load: Load, heats: list[dict[str, list[Turn]]]) -> str:
    """Gives the untraced speed, and how much longer each mode takes for the same tokens."""
    seconds = statistics.median(turn.seconds[0] for turns in heats for turn in turns[BASELINE])
    lines = [f"{load}: {load.requests * NEW_TOKENS / seconds:,.0f} tokens a second untraced"]
    if load.server in SWITCHED:
        lines = [f"vLLM's decoding steps, {load.requests} at once: {1e3 * seconds:.2f} ms switched off"]
    for statistic, estimator in ("median", added), ("mean", added_to_mean):
        by_heat = [estimator(turns, BASELINE) for turns in heats]
        for mode, first in by_heat[0].items():
            cost = first if len(heats) == 1 else over_heats([costs[mode].share for costs in by_heat])
            lines.append(f"  {mode}, {statistic}: {cost}")
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--servers", nargs="+", choices=LOADS, default=list(LOADS))
    parser.add_argument("--modes", nargs="+", choices=MODES, default=MODES)
    parser.add_argument("--heats", type=int, default=3, help="how many times every server is started afresh")
    parser.add_argument("--rounds", type=int, default=10, help="how many turns each server has at each load in a heat")
    parser.add_argument("--switched-rounds", type=int, default=10, help="the same, where the worker is switched")
    parser.add_argument("--most-requests", type=int, default=64, help="leaves out the loads of more requests at once")
    parser.add_argument("--out", type=Path, default=collector.ROOT / "build/overhead", help="where runs' data goes")
    args = parser.parse_args()
    if min(args.heats, args.rounds, args.switched_rounds) < 1:
        parser.error("--heats, --rounds and --switched-rounds must be at least 1")
    args.out.mkdir(parents=True, exist_ok=True)
    out = Path(tempfile.mkdtemp(prefix=time.strftime("servers-%Y%m%d-%H%M%S-"), dir=args.out)).resolve()
    with tempfile.TemporaryDirectory() as folder:
        models = Path(folder)
        if "vLLM" in args.servers:
            llm_model.write_for_vllm(models / "vllm")
        if "llama-server" in args.servers:
            llm_model.write_for_llama_server(models / "model.gguf")
        heats = [run_heat(args, models, out / f"heat-{number + 1}") for number in range(args.heats)]
    (out / "results.json").write_text(json.dumps([{str(load): heat[load] for load in heat} for heat in heats]))
    for load in heats[0]:
        print(describe(load, [heat[load] for heat in heats]))


if __name__ == "__main__":
    try:
        main()
    except (RuntimeError, ModuleNotFoundError) as error:
        sys.exit(f"cannot time the servers: {error}")
