"""A batching server. Each request is a span, and gets its share of the GPU time of the batches that served it."""

import argparse
import queue
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.request import urlopen

import torch
from opentelemetry import propagate, trace
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

import gpuspan

MAX_TOKENS = 1000
tracer = trace.get_tracer("batching-server")


@dataclass
class Request:
    span: trace.Span
    length: int
    tokens: list[int] = field(default_factory=lambda: [0])
    done: threading.Event = field(default_factory=threading.Event)


waiting: "queue.SimpleQueue[Request]" = queue.SimpleQueue()


def generate(model: torch.nn.Module, device: str) -> None:
    """Gives every running request one more token in each step. New requests join between steps."""
    batch: list[Request] = []
    while True:
        while not batch or not waiting.empty():
            batch.append(waiting.get())
        with gpuspan.step(links=[request.span for request in batch]):  # the one line that gpuspan needs
            last = torch.tensor([request.tokens[-1] for request in batch], device=device)
            for request, token in zip(batch, model(last).argmax(-1).tolist()):
                request.tokens.append(token)
        for request in batch:
            if len(request.tokens) > request.length:
                request.done.set()
        batch = [request for request in batch if not request.done.is_set()]


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        length = self.path.removeprefix("/generate/")
        if not (length.isdecimal() and 1 <= int(length) <= MAX_TOKENS):
            self.send_error(404, f"ask for /generate/N, with N from 1 to {MAX_TOKENS}")
            return
        caller = propagate.extract({key.lower(): value for key, value in self.headers.items()})
        with tracer.start_as_current_span("GET /generate", caller, trace.SpanKind.SERVER) as span:
            request = Request(span, int(length))
            waiting.put(request)
            request.done.wait()
        self.send_response(200)
        self.end_headers()
        self.wfile.write(f"{request.length} tokens in trace {span.get_span_context().trace_id:032x}\n".encode())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, default=8000)
    parser.add_argument("--requests", type=int, help="send itself this many requests, 8 at a time, and exit")
    args = parser.parse_args()

    provider = TracerProvider(resource=Resource.create({"service.name": "batching-server"}))
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    trace.set_tracer_provider(provider)

    device = "cuda" if torch.cuda.is_available() else "cpu"
    layers = [layer for _ in range(4) for layer in (torch.nn.Linear(1024, 1024), torch.nn.GELU())]
    model = (
        torch.nn.Sequential(torch.nn.Embedding(1024, 1024), *layers).to(device, torch.bfloat16).requires_grad_(False)
    )
    threading.Thread(target=generate, args=(model, device), daemon=True).start()

    server = ThreadingHTTPServer(("127.0.0.1", args.port), Handler)
    url = f"http://127.0.0.1:{server.server_port}/generate/"
    print(f"serving on the {device} at {url}20", flush=True)
    if args.requests is None:
        server.serve_forever()
    else:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        with ThreadPoolExecutor(8) as clients:
            for reply in clients.map(lambda n: urlopen(f"{url}{5 + n % 40}").read(), range(args.requests)):
                print(reply.decode(), end="")


if __name__ == "__main__":
    main()
