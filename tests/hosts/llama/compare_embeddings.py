#!/usr/bin/env python3
"""Has llama-embedding embed three sentences on its CPU code and on Clatch, and compares them."""

import argparse
import json
import os
import re
import subprocess

import numpy as np

# The first two mean the same.
SENTENCES = [
    "A cat sleeps on the sofa.",
    "The kitten naps on a couch.",
    "Interest rates rose again.",
]
LARGEST_ERROR = 0.01


def embed(*command: str) -> tuple[np.ndarray, str]:
    # The program may exit with 512 messages unprinted. One more sentence takes 768.
    prompt = "\n".join([*SENTENCES, "The end."])
    options = ["--prompt", prompt, "--embd-output-format", "array", "--verbose"]
    environment = os.environ | {"GGML_SCHED_DEBUG": "1"}
    environment.pop("GGML_BACKEND_PATH", None)
    done = subprocess.run([*command, *options], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-2000:]
    rows = re.findall(r"\[[^][]+\]", done.stdout[done.stdout.index("[[") :])
    return np.array([json.loads(row) for row in rows[: len(SENTENCES)]]), done.stderr


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", nargs=argparse.REMAINDER, help="llama-embedding and its options")
    command = parser.parse_args().command

    expected = embed(*command)[0]
    actual, log = embed("./clatch", "run", "--", *command)
    # On every backend, llama.cpp leaves the first look-ups with the CPU.
    splits = set(re.findall(r"## SPLIT #(\d+: \w+)", log))
    assert splits == {"0: CPU", "1: Clatch0"}, splits
    assert actual[0] @ actual[1] > 0.5 > 0.2 > actual[0] @ actual[2], actual @ actual.T
    error = np.linalg.norm(actual - expected, axis=1).max()
    assert error <= LARGEST_ERROR, error
    print(f"graph splits 2; relative error {error:.1e}")


if __name__ == "__main__":
    main()
