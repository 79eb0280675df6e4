"""PyTorch's own samples of its ops. CLATCH_TEST_RANDOM limits their number for each."""

import os
import re

import opinfo
import pytest
import torch

MOST = int(os.environ.get("CLATCH_TEST_RANDOM", 0)) or None
ENTRIES = opinfo.entries()
# Some of their samples, or their gradients, run on the host.
ON_HOST = re.compile(
    r"""linalg\.(?!cross|diagonal|multi_dot|solve_triangular|vander|vecdot|vector_norm)
    |special\.(?!entr|ndtr$|xlog1py)|.*(gamma|cholesky|svd|grid_sampl|fractional|segment_reduce)
    |.*(ctc_loss|multi_margin|multilabel_margin|pdist|rrelu|inter-area|kaiser|flash_attention)
    |.*embedding_bag|cdist|erfc|erfinv|frexp|geqrf|hash_tensor|histogram|i0|logdet|lu|matrix_exp
    |mode|norm\.nuc|ormqr|pca_lowrank|pinverse|triangular_solve|unique|chalf|qr""",
    re.VERBOSE,
)
ON_DEVICE = [name for name in ENTRIES if not ON_HOST.match(name)]
# Equal keys come in any order; PyTorch's types of saved statistics and its ways to sum a chunked
# loss depend on the device.
MAY_DIFFER = re.compile(r"(arg|m)?sort|topk|kthvalue|.*(native|update).*|.*linear_cross_entropy")


def test_at_least_500_entries_stay_on_the_device():
    assert len(ON_DEVICE) >= 500


@pytest.mark.large
@pytest.mark.parametrize("name", ON_DEVICE)
def test_float32_matches_the_cpu(name):
    assert opinfo.check(ENTRIES[name], most=MOST) == []


@pytest.mark.large
@pytest.mark.uses_host
@pytest.mark.parametrize("name", sorted(ENTRIES.keys() - ON_DEVICE))
def test_the_host_does_the_rest(name):
    opinfo.check(ENTRIES[name], most=MOST or 8)


@pytest.mark.large
@pytest.mark.uses_host
@pytest.mark.parametrize("dtype", ["bfloat16", "float64", "complex64", "int64", "bool"])
def test_other_types_match_the_cpu(dtype):
    for name, entry in opinfo.entries(getattr(torch, dtype)).items():
        if name in ON_DEVICE and not MAY_DIFFER.match(name):
            opinfo.check(entry, getattr(torch, dtype), most=MOST or 4)


def in_place(entry, x, args, kwargs):
    entry.inplace_variant(x, *args, **kwargs)
    return x


def into_out(entry, x, args, kwargs):
    results = entry(x, *args, **kwargs)
    results = tuple(results) if isinstance(results, tuple) else results
    out = opinfo.tree_map(lambda result: result.new_empty(0), results)
    entry(x, *args, **kwargs, out=out)
    return out


@pytest.mark.large
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("form", [in_place, into_out])
def test_other_forms_match_the_cpu(form):
    compared = 0
    for name in ON_DEVICE:
        entry = ENTRIES[name]
        if MAY_DIFFER.match(name) or name in ("float_power", "equal", "allclose"):
            continue
        has_form = entry.inplace_variant if form is in_place else entry.supports_out
        samples = list(entry.sample_inputs("cpu", torch.float32))[:3] if has_form else []
        for sample in samples:
            if (
                opinfo.is_random(entry, sample)
                or sample.broadcasts_input
                or sample.kwargs.get("as_tuple")
            ):
                continue
            found, expected = (
                form(entry, *opinfo.inputs_on(sample, to)) for to in ("clatch", "cpu")
            )
            torch.testing.assert_close(
                found, expected, rtol=1e-4, atol=1e-4, equal_nan=True, check_device=False, msg=name
            )
            compared += 1
    assert compared > 250
