"""The layers of hybrid language models, in ONNX Runtime's own domain, beside the CPU provider."""

import onnxruntime
import pytest
from sessions import on_both_devices
from single_nodes import MICROSOFT, Constant, compare_runs, draw

KNOWN = {schema.name for schema in onnxruntime.capi._pybind_state.get_all_operator_schema()}
pytestmark = [
    on_both_devices,
    pytest.mark.skipif("LinearAttention" not in KNOWN, reason="this host lacks them"),
]
KEY_SIZE, VALUE_SIZE, CHANNELS, ERROR = 8, 6, 10, 2e-5
BATCHES_AND_TOKENS = [(2, 5), (3, 9), (2, 1), (1, 4)]


@pytest.mark.parametrize(
    ("rule", "queries", "keys", "values", "decay_size", "has_past"),
    [
        ("linear", 2, 2, 2, 0, False),
        ("gated", 4, 2, 2, KEY_SIZE, True),
        ("delta", 3, 1, 1, 0, True),
        ("gated_delta", 2, 2, 4, 1, True),
    ],
)
def test_linear_attention(rng, device, rule, queries, keys, values, decay_size, has_past):
    def inputs(*rows):
        return [
            draw(rng, *rows, queries * KEY_SIZE),
            draw(rng, *rows, keys * KEY_SIZE) / KEY_SIZE**0.5,
            draw(rng, *rows, values * VALUE_SIZE),
            draw(rng, rows[0], values, KEY_SIZE, VALUE_SIZE) if has_past else None,
            -rng.random((*rows, values * decay_size), "f") if decay_size else None,
            rng.random((*rows, values), "f") if "delta" in rule else None,
        ]

    runs = [inputs(*rows) for rows in BATCHES_AND_TOKENS]
    details = {"update_rule": rule, "q_num_heads": queries, "kv_num_heads": values}
    compare_runs(device, f"{MICROSOFT}.LinearAttention", runs, ERROR, outputs="ys", **details)


@pytest.mark.parametrize(("taps", "is_full"), [(4, True), (3, False), (1, False)])
def test_causal_convolution(rng, device, taps, is_full):
    filters, bias = Constant(draw(rng, CHANNELS, 1, taps)), Constant(draw(rng, CHANNELS))
    runs = [
        [draw(rng, batch, CHANNELS, tokens), filters]
        + [bias, draw(rng, batch, CHANNELS, taps - 1)] * is_full
        for batch, tokens in BATCHES_AND_TOKENS
    ]
    details = {"activation": "silu" if is_full else "none", "outputs": "ys"}
    compare_runs(device, f"{MICROSOFT}.CausalConvWithState", runs, ERROR, **details)
