#!/usr/bin/env python3
"""Turns the JSON of against_torch.py and llama_bench.py into the manual's table and chart."""

import argparse
import json
import pathlib
import re
import statistics

import matplotlib.pyplot as plt

# A line of the table: its title, the cases that it sums up, and whether the chart shows it.
LINES = (
    ("f32 add, 12 x 2048 x 2048", "headline add", True),
    ("f32 RMSNorm, 3072 x 3072", "headline rms_norm", True),
    ("f32 SwiGLU, 3072 x 3072", "headline swiglu", True),
    ("Large add and SiLU", "large (add|silu)", False),
    ("Large norms and softmax", "large .*(_norm|softmax)", True),
    ("Large reductions", "large .*_(rows|columns|all)", True),
    ("Transposing copy, 8192 x 8192", "other transpose", False),
    ("Large cumulative sum", "other cumulative", False),
    ("f16 GEMV, 14336 x 4096", "headline gemv", True),
    ("f16 GEMM, 4096^3", "headline gemm", True),
    ("f16 and bf16 GEMM, all shapes", "sweep", True),
    ("The same, cubes", r"sweep \w+ (\d+)x\1x\1 ", False),
    *((f"The same, M = {m}", rf"sweep \w+ {m}x(?!{m}x)", False) for m in (1, 8, 64, 512, 2048)),
    ("f32 GEMM, M = 50", "small f32", True),
    ("f16 GEMM, M = 50", "small f16", True),
    ("f32 GEMM, 4096^3, portable tier", "tier portable", True),
    ("f16 GEMM, 4096^3, mma tier", "tier mma", False),
    ("f16 causal attention, 32 x 4096 x 128", "attention causal", True),
    ("f16 attention, 1 token, 16384 keys", "attention decode", True),
    ("f16 convolution, 3 x 3", "other conv nchw", True),
    ("f16 convolution, channels last", "other conv nhwc", True),
    ("Drawn: f16 and bf16 GEMM", "drawn gemm", True),
    ("Drawn: large f16 GEMM, mma tier", "drawn mma gemm", True),
    ("Drawn: odd f32 GEMM, portable tier", "drawn portable", True),
    ("Drawn: attention, 1 query, long cache", r"drawn long cache \S+/\d+x1x", False),
    ("Drawn: attention, 2 to 8 queries, long cache", r"drawn long cache \S+/\d+x[2-8]x", False),
    ("Drawn: unmasked attention, odd sizes", "drawn unmasked", True),
    ("Drawn: causal attention, mma tier", "drawn mma causal", True),
    ("Drawn: softmax, odd rows", "drawn softmax", True),
    ("Drawn: add and SiLU, odd sizes", "drawn elementwise", True),
)
BATCHES = 2, 4, 8, 16, 32, 64


def speed_of(row):
    return row["peer_seconds"] / row["seconds"]


def span(values, style):
    low, high = (format(value, style) for value in (min(values), max(values)))
    return low if low == high else f"{low} to {high}"


def print_line(*cells):
    print("|", " | ".join(cells), "|")


def op_speeds(rows):
    print("| Work | Cases | Clatch, µs | Speed | Range | Of copy bandwidth |\n" + "|---" * 6 + "|")
    for title, pattern, charted in LINES:
        cases = [row for row in rows if re.match(pattern, row["name"])]
        if not cases:
            continue
        speeds = [speed_of(row) for row in cases]
        mean, alone = statistics.geometric_mean(speeds), len(cases) == 1
        is_product = re.search("GEMM|causal|unmasked|convolution|same", title)
        print_line(
            title,
            str(len(cases)),
            f"{cases[0]['seconds'] * 1e6:.1f}" if alone else "",
            f"{mean:.2f}",
            "" if alone else span(speeds, ".2f"),
            "" if is_product else span([row["of_copy"] for row in cases], ".0%"),
        )
        if charted:
            yield title, mean


def print_quantised(rows):
    print("\n| Quantised GEMV, 14336 x 4096 | µs | Of copy bandwidth |\n|---|---|---|")
    for row in rows:
        if row["name"].startswith("quantised"):
            print_line(
                row["name"].split()[2], f"{row['seconds'] * 1e6:.1f}", f"{row['of_copy']:.0%}"
            )


def title_of(result):
    shape, weights = result["model"].removeprefix("llama-").rsplit("-", 1)
    title = f"{shape} {weights.upper()}"
    title += "" if result["cache"] == "f16" else f", {result['cache']} cache"
    title += "" if result["tier"] == "wgmma" else f", {result['tier']} tier"
    return title + (f", after {result['depth']:,} tokens" if result["depth"] else "")


def llama_speeds(pairs):
    print(
        "\n| Shape and weights | pp512, tokens/s | tg128, tokens/s | Peak MiB |\n"
        + "|---" * 4
        + "|"
    )
    for ours, peer in pairs:
        title, keys = title_of(ours), ("pp512", "tg128", "memory_mib")
        ratios = {key: ours[key] / peer[key] for key in keys}
        print_line(title, *(f"{ours[k]:,.0f} / {peer[k]:,.0f} = {ratios[k]:.2f}" for k in keys))
        yield from ((f"llama.cpp {title}, {key}", ratios[key]) for key in keys[:2])


def print_batches(pairs):
    print()
    print_line("Tokens in a batch", *map(str, BATCHES))
    print("|---" * (1 + len(BATCHES)) + "|")
    for ours, peer in pairs:
        print_line(title_of(ours), *(f"{ours[f'pp{n}'] / peer[f'pp{n}']:.2f}" for n in BATCHES))


def draw(speeds, card, path):
    titles, values = zip(*reversed(speeds), strict=True)
    figure, axes = plt.subplots(figsize=(8, 0.24 * len(titles) + 1), layout="constrained")
    axes.bar_label(
        axes.barh(titles, values, color="#3b6ea5"), fmt="%.2f", padding=-30, color="white"
    )
    axes.axvline(1, color="black", linewidth=0.8, zorder=0)
    axes.set_xlabel(f"Clatch's speed over the CUDA stack's, {card}")
    axes.spines[["top", "right"]].set_visible(False)
    axes.margins(y=0.01)
    figure.savefig(path, dpi=100)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("torch", type=pathlib.Path, help="from against_torch.py --json")
    parser.add_argument(
        "llama", type=pathlib.Path, nargs="+", help="from llama_bench.py --json, with --cuda"
    )
    parser.add_argument("chart", type=pathlib.Path, help="the image to write")
    arguments = parser.parse_args()
    ops = json.loads(arguments.torch.read_text())
    speeds = list(op_speeds(ops["rows"]))
    print_quantised(ops["rows"])
    results = [row for path in arguments.llama for row in json.loads(path.read_text())]
    pairs = list(zip(results[::2], results[1::2], strict=True))
    speeds += llama_speeds(pair for pair in pairs if "tg128" in pair[0])
    print_batches(pair for pair in pairs if "pp2" in pair[0])
    draw(speeds, ops["card"], arguments.chart)


if __name__ == "__main__":
    main()
