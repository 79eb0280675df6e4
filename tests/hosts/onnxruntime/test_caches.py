"""GroupQueryAttention beside the CPU provider, with its cache in every place that users keep it."""

import json

import numpy
import onnxruntime
import pytest
from onnxruntime.capi.onnxruntime_pybind11_state import InvalidArgument
from sessions import on_both_devices, on_clatch, on_device, on_host, parse, with_weights
from single_nodes import MICROSOFT, Constant, compare, draw
from test_lengths import log_of
from test_processes import run

HEADS, GROUPS, SIZE, LAYERS, LONGEST = 4, 2, 16, 2, 600
WIDTH = HEADS * SIZE
CACHES = [f"{side}{layer}" for layer in range(LAYERS) for side in "kv"]


def turns(pairs):
    angles = numpy.outer(numpy.arange(LONGEST), 100.0 ** -numpy.linspace(0, 1, pairs))
    return [function(angles).astype("f4") for function in (numpy.cos, numpy.sin)]


def decoder():
    """Its lengths come from a mask, as in the models of ONNX Runtime GenAI."""
    rng = numpy.random.default_rng(0)
    ends = {
        prefix: ", ".join(f"float[B, {GROUPS}, {length}, {SIZE}] {prefix}{c}" for c in CACHES)
        for prefix, length in [("past_", "P"), ("present_", "N")]
    }
    layers = "".join(
        f"""all{n} = MatMul(x{n}, weights)
        mixed{n}, present_k{n}, present_v{n} = {MICROSOFT}.GroupQueryAttention
            <num_heads = {HEADS}, kv_num_heads = {GROUPS}, do_rotary = 1>
            (all{n}, , , past_k{n}, past_v{n}, last, total, cosines, sines)
        x{n + 1} = Add(x{n}, mixed{n}) """
        for n in range(LAYERS)
    )
    model = parse(f"""g (float[B, T, {WIDTH}] x0, int64[B, S] mask, {ends["past_"]}) =>
        (float[B, T, {WIDTH}] x{LAYERS}, {ends["present_"]})
        <int64[1] one = {{1}}, int64 at = {{1}}> {{
        counts = ReduceSum(mask, one) less = Sub(counts, one) last = Cast<to = 6>(less)
        shape = Shape(mask) longest = Gather(shape, at) total = Cast<to = 6>(longest)
        {layers} }}""")
    cosines, sines = turns(SIZE // 2)
    weights = draw(rng, WIDTH, (HEADS + 2 * GROUPS) * SIZE) / 8
    return with_weights(model, weights=weights, cosines=cosines, sines=sines)


class Generation:
    """Steps on Clatch with bound tensors, each held against the CPU provider."""

    def __init__(self, device, batch=1):
        self.session, self.host = on_clatch(decoder(), device=device), on_host(decoder())
        self.rng, self.batch = numpy.random.default_rng(1), batch
        self.empty = [numpy.zeros((batch, GROUPS, 0, SIZE), "f4")] * len(CACHES)

    def step(self, pasts, right_pasts, counts, tokens=1, shares=False):
        """Gives the presents on the device, and what they should hold."""
        mask = (numpy.arange(max(counts)) < numpy.array(counts)[:, None]).astype("i8")
        feeds = {"x0": draw(self.rng, self.batch, tokens, WIDTH), "mask": mask}
        right, *presents = self.host.run(
            None, feeds | {f"past_{c}": p for c, p in zip(CACHES, right_pasts, strict=True)}
        )
        outputs = pasts if shares else [on_device(p * numpy.nan) for p in presents]
        binding = self.session.io_binding()
        for name, array in feeds.items():
            binding.bind_cpu_input(name, array)
        binding.bind_output(f"x{LAYERS}")
        for name, past, output in zip(CACHES, pasts, outputs, strict=True):
            binding.bind_ortvalue_input(f"past_{name}", past)
            binding.bind_ortvalue_output(f"present_{name}", output)
        self.session.run_with_iobinding(binding)
        for ours, theirs, count in zip(
            binding.get_outputs()[0].numpy(), right, counts, strict=True
        ):
            numpy.testing.assert_allclose(ours[:count], theirs[:count], atol=1e-4)
        return outputs, presents

    def start(self, counts):
        pasts = [onnxruntime.OrtValue.ortvalue_from_numpy(past) for past in self.empty]
        return self.step(pasts, self.empty, counts, max(counts))


def assert_holds(caches, right, counts):
    for ours, theirs in zip(caches, right, strict=True):
        for row, count in enumerate(counts):
            numpy.testing.assert_allclose(
                ours.numpy()[row, :, :count], theirs[row, :, :count], atol=1e-4
            )


def grow(device, first, last):
    generation = Generation(device)
    caches = generation.start([first])
    for count in range(first + 1, last + 1):
        caches = generation.step(*caches, [count])
    assert_holds(*caches, [last])


def share(device, first, last):
    generation = Generation(device)
    caches = [on_device(numpy.full((1, GROUPS, 530, SIZE), numpy.nan, "f4")) for _ in CACHES]
    _, right = generation.step(caches, generation.empty, [first], first, shares=True)
    for count in range(first + 1, last + 1):
        _, right = generation.step(caches, right, [count], shares=True)
    assert_holds(caches, right, [last])


@pytest.mark.parametrize(("device", "first", "last"), [("cpu", 250, 520), ("opencl", 253, 259)])
@pytest.mark.parametrize("way", [pytest.param("grow", marks=pytest.mark.smoke), "share"])
def test_a_new_length_needs_no_recording(way, device, first, last):
    """Each of two legs is recorded for the prompt and for a token, and the second again once its
    keys have varied."""
    log = log_of(f"from test_caches import {way}; {way}({device!r}, {first}, {last})")
    assert log.count("a recording of") == 5


@pytest.mark.parametrize("way", ["grow", "share"])
def test_a_token_copies_no_cache(way, tmp_path):
    counts = []
    for last in 8, 12:
        trace = tmp_path / f"{last}.json"
        script = f"from test_caches import {way}; {way}('opencl', 5, {last})"
        done = run(script, CLATCH_DEVICE="opencl", CLATCH_TRACE=str(trace))
        assert done.returncode == 0, done.stderr
        counts.append([span["name"] for span in json.loads(trace.read_text())].count("map"))
    assert (counts[1] - counts[0]) / 4 < 2 * len(CACHES)


def test_a_past_can_be_continued_twice_and_stays_as_it_was():
    generation = Generation("opencl")
    start = generation.start([6])
    first = generation.step(*start, [7])
    second = generation.step(*start, [7])
    rewound = generation.step(first[0], [past[:, :, :5] for past in first[1]], [9], tokens=4)
    later = generation.step(*second, [8])
    for caches, count in (start, 6), (first, 7), (second, 7), (rewound, 9), (later, 8):
        assert_holds(*caches, [count])


@on_both_devices
def test_rows_of_different_lengths(device):
    generation = Generation(device, batch=3)
    counts = numpy.array([7, 2, 5])
    caches = generation.start(counts)
    for _ in range(3):
        counts += 1
        caches = generation.step(*caches, counts)
    assert_holds(*caches, counts)


@on_both_devices
def test_lengths_out_of_range_are_named(device):
    generation = Generation(device)
    feeds = {f"past_{name}": generation.empty[0] for name in CACHES}
    feeds["x0"] = numpy.zeros((1, 2, WIDTH), "f4")
    for mask, last in ([[0, 0]], -1), ([[5, 5]], 9):
        with pytest.raises(InvalidArgument, match=f"seqlens_k has {last}, .* for 2 keys"):
            generation.session.run(None, feeds | {"mask": numpy.int64(mask)})


@on_both_devices
@pytest.mark.parametrize(("dtype", "tolerance"), [("f4", 2e-5), ("f2", 4e-3)])
@pytest.mark.parametrize(("past", "tokens"), [(0, 6), (5, 1), (4, 3)])
def test_the_attributes(device, past, tokens, dtype, tolerance, rng):
    """With a constant total, or with no past, the node has no rooms."""
    total = past + tokens
    q, k, v = (draw(rng, 1, tokens, n * SIZE, dtype=dtype) for n in (HEADS, GROUPS, GROUPS))
    pasts = [draw(rng, 1, GROUPS, past, SIZE, dtype=dtype) if past else None for _ in "kv"]
    table = [Constant(part.astype(dtype)) for part in turns(SIZE // 2)]
    places = numpy.arange(past, total)[None]
    bias, sinks = draw(rng, 1, HEADS, tokens, total, dtype=dtype), draw(rng, HEADS, dtype=dtype)
    for rest, more in [
        ([numpy.int32(total)], {"local_window_size": 3, "scale": 0.1}),
        ([Constant(numpy.int32(total))], {"softcap": 2.0, "smooth_softmax": 1}),
        ([numpy.int32(total), *table, places], {"do_rotary": 1, "rotary_interleaved": 1}),
        ([numpy.int32(total), None, None, None, bias, sinks], {}),
    ]:
        compare(
            device, f"{MICROSOFT}.GroupQueryAttention",
            [q, k, v, *pasts, numpy.int32([total - 1]), *rest], tolerance,
            outputs="ykv", num_heads=HEADS, kv_num_heads=GROUPS, **more,
        )  # fmt: skip
