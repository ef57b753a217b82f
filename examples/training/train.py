"""A training loop. It needs no change to be recorded; the regions only give its phases names."""

import torch
from torch.utils.data import DataLoader, TensorDataset

import gpuspan

VOCABULARY, WIDTH, STEPS, BATCH = 256, 512, 20, 16


def main() -> None:
    torch.manual_seed(0)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    layer = torch.nn.TransformerEncoderLayer(WIDTH, nhead=8, batch_first=True)
    model = torch.nn.Sequential(
        torch.nn.Embedding(VOCABULARY, WIDTH), torch.nn.TransformerEncoder(layer, 2), torch.nn.Linear(WIDTH, VOCABULARY)
    ).to(device)
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-3)

    # The task is to add 1 to each token.
    tokens = torch.randint(VOCABULARY, (STEPS * BATCH, 64))
    data = DataLoader(TensorDataset(tokens, (tokens + 1) % VOCABULARY), BATCH, pin_memory=device == "cuda")
    for inputs, targets in data:
        with gpuspan.region("forward"), torch.autocast(device, torch.bfloat16, enabled=device == "cuda"):
            logits = model(inputs.to(device, non_blocking=True))
            loss = torch.nn.functional.cross_entropy(logits.flatten(0, 1), targets.to(device).flatten())
        with gpuspan.region("backward"):
            loss.backward()
        with gpuspan.region("optimizer"):
            optimizer.step()
            optimizer.zero_grad()
    print(f"loss {loss.item():.3f} after {STEPS} steps on the {device}")


if __name__ == "__main__":
    main()
