#!/usr/bin/env python3
"""Times training steps in bf16 autocast on clatch.torch, beside PyTorch's eager CUDA.

Each side runs in a process of its own, from the same weights and random data. The peer has
cudnn.benchmark, channels last, fused attention and fused AdamW, and Clatch the same settings.
"""

import argparse
import json
import statistics
import subprocess
import sys
import time
from typing import Any

import torch

WARM_UP_STEPS, ROUNDS, ROUND_STEPS = 5, 5, 4
#: Dropout draws other numbers on each side, and bf16 rounds.
LOSS_TOLERANCE = 0.03
MIB = 2**20


def image_task(name: str, batch: int) -> tuple[Any, dict[str, Any]]:
    import torchvision

    class Classifier(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.network = torchvision.models.get_model(name)

        def forward(self, images: Any, labels: Any) -> Any:
            return torch.nn.functional.cross_entropy(self.network(images), labels)

    images = torch.randn(batch, 3, 224, 224).contiguous(memory_format=torch.channels_last)
    data = {"images": images, "labels": torch.randint(1000, (batch,))}
    return Classifier().to(memory_format=torch.channels_last), data


def language_task(name: str, batch: int) -> tuple[Any, dict[str, Any]]:
    import transformers

    lean = {"vocab_size": 50304, "activation_function": "gelu_pytorch_tanh"}
    lean |= dict.fromkeys(("resid_pdrop", "embd_pdrop", "attn_pdrop"), 0)
    shape = {"num_hidden_layers": 12, "hidden_size": 1024, "intermediate_size": 2816}
    config = {
        "gpt2": transformers.GPT2Config(),
        "gpt2-lean": transformers.GPT2Config(**lean),
        "llama": transformers.LlamaConfig(**shape, num_attention_heads=16, num_key_value_heads=4),
    }[name]

    class Predictor(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.network = transformers.AutoModelForCausalLM.from_config(config)

        def forward(self, tokens: Any) -> Any:
            return self.network(tokens, labels=tokens, use_cache=False).loss

    return Predictor(), {"tokens": torch.randint(config.vocab_size, (batch, 1024))}


def card_memory() -> int:
    import pynvml

    pynvml.nvmlInit()
    return int(pynvml.nvmlDeviceGetMemoryInfo(pynvml.nvmlDeviceGetHandleByIndex(0)).used)


def measure(task: str, side: str) -> dict[str, Any]:
    before, device = card_memory(), "cuda" if side == "cuda" else "clatch"
    if device == "clatch":
        import clatch.torch
    torch.backends.cudnn.benchmark = True
    torch.manual_seed(0)
    name, batch = task.split(":")
    make = language_task if name.startswith(("gpt2", "llama")) else image_task
    model, data = make(name, int(batch))
    model, data = model.to(device).train(), {key: x.to(device) for key, x in data.items()}
    optimiser = torch.optim.AdamW(model.parameters(), lr=1e-4, fused=True)
    forward = torch.compile(model, backend="clatch") if side == "compiled" else model
    accelerator = getattr(torch, device)

    def step() -> Any:
        optimiser.zero_grad()
        with torch.autocast(device, torch.bfloat16):
            loss = forward(**data)
        loss.backward()
        optimiser.step()
        return loss.detach()

    losses, times = [step().item() for _ in range(WARM_UP_STEPS)], []
    # What the peer's search for convolutions has reserved is not the step's.
    accelerator.empty_cache()
    step().item()
    for _ in range(ROUNDS):
        start = time.perf_counter()
        for _ in range(ROUND_STEPS):
            step()
        accelerator.synchronize()
        times.append((time.perf_counter() - start) / ROUND_STEPS)
    if device == "clatch" and clatch.torch.fallbacks:
        sys.exit(f"These ran on the host: {clatch.torch.fallbacks}")
    figures = {"ms": statistics.median(times) * 1e3, "mib": (card_memory() - before) / MIB}
    return figures | {"losses": losses, "card": accelerator.get_device_name()}


def compare(task: str, sides: list[str]) -> None:
    def run(side: str) -> Any:
        command = sys.executable, __file__, task, "--only", side
        return json.loads(subprocess.check_output(command, text=True).splitlines()[-1])

    peer = run("cuda")
    print(f"{task} on {peer['card']}: CUDA {peer['ms']:.1f} ms, {peer['mib']:.0f} MiB", flush=True)
    for side in sides:
        own = run(side)
        error = max(abs(a / b - 1) for a, b in zip(own["losses"], peer["losses"], strict=True))
        print(
            f"  {side}: {own['ms']:.1f} ms, speed {peer['ms'] / own['ms']:.2f};"
            f" {own['mib']:.0f} MiB, memory {own['mib'] / peer['mib']:.2f}; loss {error:.2%} off",
            flush=True,
        )
        if not error <= LOSS_TOLERANCE:
            sys.exit(f"The losses are {own['losses']}, but CUDA's are {peer['losses']}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    models = "MODEL:BATCH, with gpt2, gpt2-lean, llama or one of torchvision's classifiers"
    parser.add_argument("tasks", nargs="*", default=["resnet50:256", "gpt2:16"], help=models)
    parser.add_argument("--sides", nargs="+", default=["eager", "compiled"])
    parser.add_argument("--only", help="prints one side's figures as JSON")
    arguments = parser.parse_args()
    for task in arguments.tasks:
        if arguments.only:
            print(json.dumps(measure(task, arguments.only)))
        else:
            compare(task, arguments.sides)


if __name__ == "__main__":
    main()
