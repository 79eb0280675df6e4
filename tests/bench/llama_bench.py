#!/usr/bin/env python3
"""Runs llama-bench on Clatch and on llama.cpp's CUDA backend, and compares speed and memory."""

import argparse
import contextlib
import ctypes
import json
import os
import re
import statistics
import subprocess
import sys
import threading
from collections.abc import Callable
from pathlib import Path

SAMPLE_SECONDS = 0.02


def open_memory_gauge() -> Callable[[], int] | None:
    """A function that gives the bytes in use on all NVIDIA devices, or None without NVML."""
    try:
        nvml = ctypes.CDLL("libnvidia-ml.so.1")
    except OSError:
        return None
    count = ctypes.c_uint()
    if nvml.nvmlInit_v2() or nvml.nvmlDeviceGetCount_v2(ctypes.byref(count)):
        return None

    def used_on(index: int) -> int:
        device, total_free_used = ctypes.c_void_p(), (ctypes.c_ulonglong * 3)()
        nvml.nvmlDeviceGetHandleByIndex_v2(index, ctypes.byref(device))
        return 0 if nvml.nvmlDeviceGetMemoryInfo(device, total_free_used) else total_free_used[2]

    return lambda: sum(used_on(index) for index in range(count.value))


@contextlib.contextmanager
def sample_peak(gauge: Callable[[], int] | None, result: dict):
    """Sets result["memory_mib"] to the highest rise over the start, or to None if none shows."""
    samples, finished = [gauge() if gauge else 0], threading.Event()

    def sample() -> None:
        while gauge and not finished.wait(SAMPLE_SECONDS):
            samples.append(gauge())

    thread = threading.Thread(target=sample)
    thread.start()
    try:
        yield
    finally:
        finished.set()
        thread.join()
        result["memory_mib"] = (max(samples) - samples[0]) / 2**20 or None


def measure(arguments, gauge, model: Path, backend: str, library: Path) -> dict:
    command = [arguments.llama_bench, "-m", model, "-ngl", "99", "-fa", "on", "-o", "json"]
    command += ["-p", arguments.prompt, "-n", arguments.generate, "-d", str(arguments.depth)]
    command += ["-r", str(arguments.repetitions), "-t", str(arguments.threads), "--verbose"]
    command += ["-ctk", arguments.cache, "-ctv", arguments.cache]
    environment = {**os.environ, "GGML_BACKEND_PATH": str(library.resolve()), "CLATCH_STRICT": "1"}
    environment["CLATCH_TIER"] = arguments.tier
    result = {"model": model.stem, "backend": backend, "cache": arguments.cache}
    result |= {"depth": arguments.depth, "tier": arguments.tier}
    with sample_peak(gauge, result):
        run = subprocess.run(
            command, env=environment, capture_output=True, errors="replace", check=False
        )
    # llama-bench quietly measures the CPU when a backend does not load or lacks an op.
    splits = set(re.findall(r"splits = (\d+)", run.stderr))
    if run.returncode != 0 or splits != {"2"}:
        lines = run.stderr.splitlines()
        print("\n".join([*lines[:8], "...", *lines[-12:]]), file=sys.stderr)
        result["error"] = f"exit status {run.returncode}, graph splits {sorted(splits)}"
        return result
    for test in json.loads(run.stdout):
        name = f"pp{test['n_prompt']}" if test["n_prompt"] else f"tg{test['n_gen']}"
        # The mean would hold each backend's one-off recording of its graphs against it.
        result |= {"device": test["gpu_info"], name: statistics.median(test["samples_ts"])}
        result[f"{name}_samples"] = test["samples_ts"]
    return result


def print_row(model: str, label: str, cells: list[str]) -> None:
    print(f"{model:<32}{label:<14}" + "".join(f"{cell:>12}" for cell in cells), flush=True)


def print_figures(model: str, label: str, figures: list[float | None], decimals: int) -> None:
    print_row(model, label, [f"{figure:.{decimals}f}" if figure else "-" for figure in figures])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", type=Path, nargs="+", help="GGUF files")
    parser.add_argument("--llama-bench", type=Path, required=True, help="the program")
    parser.add_argument("--clatch", type=Path, required=True, help="libggml-clatch.so")
    parser.add_argument("--cuda", type=Path, help="libggml-cuda.so, away from llama-bench's folder")
    parser.add_argument("--prompt", default="512", help="lengths with commas between, or 0")
    parser.add_argument("--generate", default="128", help="the same")
    parser.add_argument("--depth", type=int, default=0, help="the tokens already in the cache")
    parser.add_argument("--tier", default="wgmma", help="the highest of Clatch's to use")
    parser.add_argument("--cache", default="f16", help="the type of the KV cache")
    parser.add_argument("--repetitions", type=int, default=7)
    parser.add_argument("--threads", type=int, default=8, help="of llama.cpp; leave a core free")
    parser.add_argument("--json", type=Path, help="also write the results to this file")
    arguments = parser.parse_args()

    gauge, results = open_memory_gauge(), []
    libraries = {"Clatch": arguments.clatch} | ({"CUDA": arguments.cuda} if arguments.cuda else {})
    tests = {"pp": arguments.prompt, "tg": arguments.generate}
    keys = [f"{test}{int(n)}" for test in tests for n in tests[test].split(",") if int(n)]
    print_row("model", "backend", [*(f"{key} t/s" for key in keys), "peak MiB"])
    keys.append("memory_mib")
    for model in arguments.models:
        rows = []
        for backend, library in libraries.items():
            results.append(measure(arguments, gauge, model, backend, library))
            rows.append([results[-1].get(key) for key in keys])
            if "error" in results[-1]:
                print_row(model.stem, backend, [results[-1]["error"]])
            else:
                print_figures(model.stem, backend, rows[-1], 1)
        if arguments.cuda:
            ratios = [ours and peer and ours / peer for ours, peer in zip(*rows, strict=True)]
            print_figures(model.stem, "Clatch / CUDA", ratios, 2)
        if arguments.json:
            arguments.json.write_text(json.dumps(results, indent=2) + "\n")
    return int(any("error" in result for result in results))


if __name__ == "__main__":
    sys.exit(main())
