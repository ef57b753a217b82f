"""A model with the shape of Llama 3.2 1B and random weights, and the steps that are timed on it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import torch
from transformers import LlamaConfig, LlamaModel

VOCABULARY = 32768
TRAINING_BATCH = (8, 1024)


class Model:
    def __init__(self) -> None:
        torch.manual_seed(0)
        torch.set_default_dtype(torch.bfloat16)
        shape = LlamaConfig(
            vocab_size=VOCABULARY,
            num_hidden_layers=16,
            hidden_size=2048,
            intermediate_size=8192,
            num_attention_heads=32,
            num_key_value_heads=8,
            use_cache=False,
        )
        with torch.device("cuda"):
            self.layers = LlamaModel(shape)
            self.token = torch.randint(VOCABULARY, (1, 1))
            self.batch = torch.randint(VOCABULARY, TRAINING_BATCH)
            # With a ready mask the model never reads from the GPU, which a graph's capture forbids.
            self.mask = torch.zeros((1, 1, 1, 1))
        # Starts the backward pass's thread and loads the optimizer's code, with next to no memory.
        scale = self.layers.norm.weight
        scale.float().pow(2).mean().backward()
        torch.optim.AdamW([scale], fused=True).step()
        self.decode()
        self.graph = self.capture()

    def capture(self) -> torch.cuda.CUDAGraph:
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            self.decode()
        return graph

    def decode(self) -> None:
        with torch.no_grad():
            self.layers(self.token, attention_mask=self.mask)

    @contextmanager
    def training(self) -> Iterator[Callable[[], None]]:
        """Gives the training step, and frees its memory afterwards, since every contender shares the GPU."""
        optimizer = torch.optim.AdamW(self.layers.parameters(), lr=1e-6, fused=True)

        def step() -> None:
            self.layers(self.batch).last_hidden_state.float().pow(2).mean().backward()
            optimizer.step()
            optimizer.zero_grad()

        yield step
        optimizer.state.clear()
        torch.cuda.empty_cache()
