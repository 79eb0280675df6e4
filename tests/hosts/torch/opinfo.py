"""Compares the device with the CPU on the entries of PyTorch's own database of ops."""

import warnings

import clatch.torch
import torch
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils._pytree import tree_leaves, tree_map

# Their values are undefined, or come from each device's own generator. test_random.py has those.
UNPREDICTABLE = """
    bernoulli cauchy empty empty_like empty_permuted empty_strided exponential geometric log_normal
    multinomial new_empty new_empty_strided normal rand_like randint randint_like randn randn_like
    uniform nn.functional.alpha_dropout nn.functional.dropout nn.functional.dropout2d
    nn.functional.dropout3d nn.functional.feature_alpha_dropout nn.functional.rrelu
    nn.functional.fractional_max_pool2d nn.functional.fractional_max_pool3d
    svd_lowrank pca_lowrank resize_ resize_as_
"""
# The first are for CUDA alone, and the device has no sparse tensors.
LEFT_OUT = "jiterator", "sparse", "to_sparse"
WIDER = {torch.complex64: torch.complex128} | dict.fromkeys(
    (torch.float32, torch.float16, torch.bfloat16), torch.float64
)
RELATIVE_ERRORS = {torch.float16: 4e-3, torch.bfloat16: 3e-2}


def entries(dtype=torch.float32):
    usable = (entry for entry in op_db if not entry.name.startswith(LEFT_OUT))
    return {entry.full_name: entry for entry in usable if dtype in entry.supported_dtypes("cpu")}


def copy_to(value, device, widens):
    """With the same strides and the same memory around it, which as_strided may read."""
    if isinstance(value, str | torch.device) and str(value) == "cpu":
        return device
    if not isinstance(value, torch.Tensor):
        return value
    memory = torch.empty(0, dtype=value.dtype).set_(value.untyped_storage())
    memory = memory.to(device, WIDER.get(value.dtype) if widens else None, copy=True)
    copy = memory.as_strided(value.shape, value.stride(), value.storage_offset())
    return (copy.conj() if value.is_conj() else copy).detach().requires_grad_(value.requires_grad)


def inputs_on(sample, device, widens=False):
    given = sample.input, sample.args, sample.kwargs
    return tree_map(lambda x: copy_to(x, device, widens), given)


def tensors(values):
    return [x for x in tree_leaves(values) if isinstance(x, torch.Tensor)]


def outcome(entry, sample, device, widens=False):
    """The results, the gradients and the inputs as they are afterwards; and what shares memory."""
    first, args, kwargs = inputs_on(sample, device, widens)
    inputs = tensors((first, args, kwargs))
    # PyTorch wants these places on the CPU.
    results = entry(first, *(sample.args if entry.name == "tensor_split" else args), **kwargs)
    leaves = [x for x in inputs if x.requires_grad]
    outputs = [x for x in tensors(sample.output_process_fn_grad(results)) if x.requires_grad]
    gradients = ()
    if leaves and outputs:
        seeded = torch.Generator().manual_seed(0)
        weights = [torch.randn(x.shape, generator=seeded).bfloat16().to(x) for x in outputs]
        gradients = torch.autograd.grad(outputs, leaves, weights, allow_unused=True)
    aliases = [[torch._C._is_alias_of(x, y) for y in inputs] for x in tensors(results)]
    return [*tree_leaves(results), *gradients, *inputs], aliases


def is_random(entry, sample):
    drops = sample.args[9] if "multi_head" in entry.name else sample.kwargs.get("dropout_p")
    return drops or entry.name in UNPREDICTABLE.split()


def largest(x):
    return float(x.detach().to(torch.complex128).abs().nan_to_num(0, 0).max()) if x.numel() else 0


def assert_near(found, expected, exact):
    """Where the two differ, ours must be about as near to the float64 result as the CPU's is."""
    if not (expected.is_floating_point() or expected.is_complex()):
        return torch.testing.assert_close(found, expected, rtol=0, atol=0)
    relative = RELATIVE_ERRORS.get(expected.dtype, 1e-4)
    bounds = {"rtol": relative, "atol": relative / 10 * max(largest(expected), 1)}
    try:
        torch.testing.assert_close(found, expected, equal_nan=True, **bounds)
    except AssertionError:
        truth = exact()
        bounds["atol"] += 4 * largest(expected - truth)
        assert found.dtype == expected.dtype
        torch.testing.assert_close(found.to(truth.dtype), truth, equal_nan=True, **bounds)


def compare(entry, sample):
    # The weights of two observations cancel, so their gradient is nothing but rounding errors.
    if entry.name == "cov" and sample.input.shape[-1:] == (2,) and tensors(sample.kwargs):
        return
    try:
        expected, their_aliases = outcome(entry, sample, "cpu")
    except (RuntimeError, ValueError, IndexError):
        return
    found, aliases = outcome(entry, sample, "clatch")
    assert aliases == their_aliases, "the results share memory with other inputs"
    for at, (x, y) in enumerate(zip(found, expected, strict=True)):
        if not isinstance(y, torch.Tensor):
            assert x == y or (x != x and y != y)
        # In evaluation the CPU saves no statistics, and CUDA does.
        elif "batch_norm" in entry.name and at in (1, 2) and y.numel() == 0:
            continue
        elif is_random(entry, sample):
            assert (x.shape, x.dtype) == (y.shape, y.dtype)
        else:
            # Where there is CUDA, some samples ask for a result on it.
            assert_near(x.cpu(), y.cpu(), lambda at=at: outcome(entry, sample, "cpu", True)[0][at])


def check(entry, dtype=torch.float32, most=None):
    """Raises if one of that many samples differs. Gives the ops that ran on the host."""
    before = clatch.torch.fallbacks.copy()
    torch.manual_seed(0)
    has_gradients = entry.supports_autograd and dtype in entry.supported_backward_dtypes("cpu")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        samples = list(entry.sample_inputs("cpu", dtype, requires_grad=has_gradients))
        step = -(-len(samples) // most) if most and samples else 1
        for sample in samples[(step - 1) // 2 :: step]:
            try:
                compare(entry, sample)
            except AssertionError as error:
                raise AssertionError(f"{error}\nfor {sample.summary()}") from error
    return sorted(clatch.torch.fallbacks - before)
