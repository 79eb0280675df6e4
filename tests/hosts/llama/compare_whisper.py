#!/usr/bin/env python3
"""Has whisper.cpp transcribe a spoken sentence on its CPU code and on Clatch, and compares them.

Start it with `clatch run`. The host is the wheel of pywhispercpp, which loads its ggml privately
and never looks for backends.
"""

import argparse
import os
import subprocess
import tempfile
import wave

import _pywhispercpp as whisper
import numpy as np
from pywhispercpp.model import Model

SENTENCE = "The weather is very nice today."
# Five seconds, in place of the 30 that Whisper pads everything to.
ENCODER_POSITIONS = 256
LARGEST_ERROR = 0.01


def speak() -> np.ndarray:
    """This voice has Whisper's sample rate."""
    with tempfile.NamedTemporaryFile(suffix=".wav") as sound:
        subprocess.run(["flite", "-voice", "slt", "-t", SENTENCE, "-o", sound.name], check=True)
        with wave.open(sound.name) as file:
            return np.frombuffer(file.readframes(file.getnframes()), np.int16) / np.float32(32768)


def listen(path: str, sound: np.ndarray, **options: bool) -> tuple[str, np.ndarray, set[str]]:
    """Returns the text, the logits of the languages less their mean, and each split's heading."""
    log = []
    whisper.whisper_log_set(lambda _level, text: log.append(text))
    model = Model(path, context_params=options, n_threads=2, print_progress=False)
    segments = model.transcribe(sound, audio_ctx=ENCODER_POSITIONS, no_timestamps=True)
    logits = np.log(list(model.auto_detect_language(sound, n_threads=2)[1].values()))
    whisper.whisper_log_set(None)
    splits = {line.split(" # ")[0].strip() for line in log if "## SPLIT" in line}
    return "".join(segment.text for segment in segments), logits - logits.mean(), splits


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    path = parser.parse_args().model

    os.environ["GGML_SCHED_DEBUG"] = "1"
    sound, errors = speak(), []
    for flash_attn in True, False:
        cpu_text, expected, _ = listen(path, sound, use_gpu=False, flash_attn=flash_attn)
        text, logits, splits = listen(path, sound, use_gpu=True, flash_attn=flash_attn)
        errors.append(np.linalg.norm(logits - expected) / np.linalg.norm(expected))
        assert splits == {"## SPLIT #0: Clatch0"}, splits
        assert text == cpu_text == SENTENCE, (text, cpu_text)
        assert errors[-1] <= LARGEST_ERROR, errors
    print(f'"{text}" in one split; relative errors {errors[0]:.1e} and {errors[1]:.1e}')


if __name__ == "__main__":
    main()
