"""Each argument of the other ops reaches the library, by PyTorch in float64. tests/ops has their
layouts, types and bounds."""

import clatch
import numpy
import pytest


def turned(t, x, angles, halves):
    a, b = x.chunk(2, -1) if halves else (x[..., ::2], x[..., 1::2])
    pair = a * angles.cos() - b * angles.sin(), a * angles.sin() + b * angles.cos()
    return t.cat(pair, -1) if halves else t.stack(pair, -1).flatten(-2)


def rope(t, x):
    angles = t.arange(3.0)[:, None] * 0.5 * 100 ** -t.arange(0, 1, 0.5).double()
    return t.cat([x[:, :2], 2 * turned(t, x[:, 2:6], angles, True), x[:, 6:]], -1)


def capped_attention(t, q, k, v, sinks):
    scores = t.cat([2 * t.tanh(q @ k.mT * 0.7 / 2), sinks[:, None, None].expand(2, 3, 1)], -1)
    return scores.softmax(-1)[..., :-1] @ v


def gated(t, state, q, k, v, gates):
    outputs = []
    for at in range(len(q)):
        state = state * gates[at] + v[at, :, None] * k[at]
        outputs.append(0.5 * state @ q[at])
    return t.stack(outputs), state


def plain_cells(t, state, inputs, weights):
    states = [state[0]]
    for step in inputs:
        states.append((step + weights @ states[-1]).relu())
    return t.stack(states[1:]), states[-1][None]


def sinkhorn(t, x):
    x = x.exp() / (x.exp().sum(0) + 0.1)
    return x / (x.sum(1, keepdim=True) + 0.1)


def regions(t, x):
    return t.nn.functional.avg_pool2d(x[1:, :, :4, 2:6], 2)


WINDOW = {"stride": (1, 2, 1), "padding": (1, 0, 1), "dilation": (1, 1, 2), "groups": 2}
PLANE = {"stride": (2, 3), "padding": (1, 0), "output_padding": (1, 2)}
POOL = {"stride": (1, 2, 2), "padding": (0, 1, 1), "ceil_mode": True}
CHOICES = numpy.array([[2, 0], [1, 1]])
BOX = numpy.array([[2, 0, 6, 4]], "float32") * 2

# The shapes of the inputs, Clatch's call, and PyTorch's, or the name of one that is called alike.
CASES = {
    "scale": ([(5,)], lambda x: clatch.scale(x, 3, -1), lambda t, x: 3 * x - 1),
    "gemm": (
        [(4, 3), (5, 4), (5,), (3, 5)],
        lambda a, b, bias, c: clatch.gemm(
            a,
            b,
            bias,
            alpha=2,
            beta=-1,
            activation="tanh",
            transpose_a=True,
            transpose_b=True,
            out=c,
        ),
        lambda t, a, b, bias, c: (2 * a.T @ b.T - c + bias).tanh(),
    ),
    "gemm into an input": (
        [(3, 3), (3, 3)],
        lambda a, b: clatch.gemm(a, b, beta=2, out=a),
        lambda t, a, b: a @ b + 2 * a,
    ),
    "einsum": ([(2, 3), (4, 3)], lambda *x: clatch.einsum("ik,jk", *x), lambda t, a, b: a @ b.T),
    "rope": (
        [(3, 8)],
        lambda x: clatch.rope(
            x,
            numpy.arange(3),
            layout=" Halves",
            dimensions=4,
            offset=2,
            base=100,
            position_scale=0.5,
            magnitude=2,
        ),
        rope,
    ),
    "rotate": (
        [(3, 8), (3, 4)],
        lambda x, angles: clatch.rotate(
            x, clatch.concat([clatch.cos(angles), clatch.sin(angles)], axis=1)
        ),
        lambda t, x, angles: turned(t, x, angles, False),
    ),
    "attention": (
        [(2, 3, 8), (2, 5, 8), (2, 5, 4), (2,)],
        lambda q, k, v, sinks: clatch.attention(q, k, v, scale=0.7, soft_cap=2, sinks=sinks),
        capped_attention,
    ),
    "experts": (
        [(2, 1, 8), (3, 5, 8), (3, 5), (2, 2)],
        lambda x, w, bias, shares: clatch.experts(x, w, CHOICES, bias, shares=shares),
        lambda t, x, w, bias, shares: (
            shares[:, None] @ ((w[CHOICES] @ x[..., None])[..., 0] + bias[CHOICES])
        ),
    ),
    "recurrence": (
        [(2, 4), (3, 4), (3, 4), (3, 2), (3, 4)],
        lambda *x: clatch.recurrence(*x, scale=0.5),
        gated,
    ),
    "run_cells": (
        [(1, 4), (3, 4), (4, 4)],
        lambda *x: clatch.run_cells(*x, activations=["relu"]),
        plain_cells,
    ),
    "conv3d": (
        [(1, 4, 3, 5, 6), (2, 2, 2, 3, 2), (2,)],
        lambda f, *x: f.conv3d(*x, **WINDOW),
        None,
    ),
    "conv_transpose3d": (
        [(1, 4, 3, 2, 3), (4, 1, 2, 3, 2), (2,)],
        lambda f, *x: f.conv_transpose3d(*x, **WINDOW),
        None,
    ),
    "conv_transpose2d": (
        [(1, 2, 3, 2), (2, 3, 3, 2)],
        lambda f, *x: f.conv_transpose2d(*x, **PLANE),
        None,
    ),
    "max_pool3d": ([(1, 2, 3, 5, 6)], lambda f, x: f.max_pool3d(x, (2, 3, 2), **POOL), None),
    "avg_pool3d": ([(1, 2, 3, 5, 6)], lambda f, x: f.avg_pool3d(x, (2, 3, 2), **POOL), None),
    "group_norm": ([(2, 4, 3), (4,), (4,)], lambda f, x, *y: f.group_norm(x, 2, *y, eps=0.1), None),
    "deform_conv2d": (
        [(1, 2, 5, 5), (3, 2, 2, 2)],
        lambda x, w: clatch.deform_conv2d(x, numpy.ones((1, 8, 2, 2), "float32"), w, stride=2),
        lambda t, x, w: t.nn.functional.conv2d(x[..., 1:, 1:], w, stride=2),
    ),
    "unfold": (
        [(2, 5, 6)],
        lambda x: clatch.unfold(x, (2, 3), stride=(1, 2)),
        lambda t, x: x.unfold(1, 2, 1).unfold(2, 3, 2),
    ),
    "fold2d": (
        [(3, 2, 2, 3)],
        lambda x: clatch.fold2d(x, stride=(1, 2)),
        lambda t, x: t.nn.functional.fold(x.reshape(6, 6).T, (4, 5), (2, 3), stride=(1, 2))[0],
    ),
    "resize2d": (
        [(1, 2, 4, 5)],
        lambda x: clatch.resize2d(x, (7, 3), filter="cubic"),
        lambda t, x: t.nn.functional.interpolate(x, (7, 3), mode="bicubic"),
    ),
    "sample": (
        [(4, 5), (6, 2)],
        lambda x, points: clatch.sample(x, points, padding="edge", coordinates="centres"),
        lambda t, x, points: t.nn.functional.grid_sample(
            x[None, None], points[None, None], padding_mode="border", align_corners=True
        ).flatten(),
    ),
    "pool_regions": (
        [(2, 3, 5, 7)],
        lambda x: clatch.pool_regions(x, BOX, numpy.array([1]), 2, scale=0.5),
        regions,
    ),
    "det": ([(2, 3, 3)], clatch.det, lambda t, x: x.det()),
    "solve_triangular": (
        [(3, 3), (3, 2)],
        lambda a, b: clatch.solve_triangular(a, b, upper=True, unit_diagonal=True),
        lambda t, a, b: t.linalg.solve_triangular(a, b, upper=True, unitriangular=True),
    ),
    "sinkhorn": ([(3, 3)], lambda x: clatch.sinkhorn(clatch.exp(x), 2, eps=0.1), sinkhorn),
    "dft": (
        [(6, 2)],
        lambda x: (
            clatch.dft(x, 5, axis=0),
            clatch.dft(x * (1 + 2j), inverse=True),
            clatch.dft(x, axis=0, one_sided=True),
            clatch.dft(x * 1j + 1, axis=0, inverse=True, one_sided=True),
        ),
        lambda t, x: (
            t.fft.fft(x, 5, 0),
            t.fft.ifft(x * (1 + 2j)),
            t.fft.rfft(x, dim=0),
            t.fft.irfft(x * 1j + 1, dim=0),
        ),
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_op(name, device, rng, torch):
    shapes, ours, theirs = CASES[name]
    arrays = [rng.uniform(-1, 1, shape).astype("float32") for shape in shapes]
    tensors = [clatch.asarray(x, device=device, copy=True) for x in arrays]
    wide = [torch.from_numpy(x).double() for x in arrays]
    actual = ours(*tensors) if theirs else ours(clatch, *tensors)
    expected = theirs(torch, *wide) if theirs else ours(torch.nn.functional, *wide)
    pairs = (
        zip(actual, expected, strict=True) if isinstance(actual, tuple) else [(actual, expected)]
    )
    for result, exact in pairs:
        assert result.shape == exact.shape
        numpy.testing.assert_allclose(numpy.asarray(result), exact.numpy(), 1e-5, 1e-5)


def test_suppress_boxes(device):
    boxes = clatch.asarray([[0, 0, 4, 4], [0, 1, 4, 5], [9, 9, 10, 10.0]], device=device)
    scores = numpy.array([0.9, 0.8, 0.1], "float32")
    assert clatch.suppress_boxes(boxes, scores).tolist() == [0, 2, -1]
    assert clatch.suppress_boxes(boxes, scores, 0.7, score_bound=0.5).tolist() == [0, 1, -1]
