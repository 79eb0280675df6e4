#!/usr/bin/env python3
"""Usage: compare_peaks.py LLAMA_COMPLETION MODEL

On a device that shares the host's memory, the default way of loading must do without the second
copy of the weights that a mapped file is, and give the same text."""

import os
import subprocess
import sys

MIB = 1 << 20
OPTIONS = "--n-gpu-layers 99 --ctx-size 256 --n-predict 2 --temp 0 --no-conversation --no-warmup"


def run(program, model, *options):
    """Gives the text, and the peak of resident bytes."""
    command = [program, "--model", model, *OPTIONS.split(), *options]
    command += ["--threads", "1", "--prompt", "The capital of France is"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        text = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0 or "Paris" not in text:
        sys.exit(f"it ended with status {status} after {text!r}")
    return text, usage.ru_maxrss * 1024


def main():
    program, model = sys.argv[1:]
    # The compiler's memory would hide the difference.
    run(program, model)
    text, peak = run(program, model)
    mapped_text, mapped_peak = run(program, model, "--load-mode", "mmap")
    weights = os.path.getsize(model)
    print(f"{peak // MIB} MiB, and {mapped_peak // MIB} mapped, for {weights // MIB} of weights")
    # The CPU keeps the embeddings, which are a fifth of this model, and there is a context too.
    sys.exit(text != mapped_text or mapped_peak - peak < weights / 2)


if __name__ == "__main__":
    main()
