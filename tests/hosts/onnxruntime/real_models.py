"""What the tests of real models share. If CLATCH_TEST_MODELS names a folder, the models that they
make stay in it, and are not made again."""

import functools
import os
import tempfile
from pathlib import Path

import numpy
import pytest
from sessions import groups_of, on_clatch, on_host

on_both_backends = pytest.mark.parametrize(
    "device", ["cpu", pytest.param("opencl", marks=pytest.mark.slow)]
)


@functools.cache
def scratch():
    return tempfile.TemporaryDirectory(prefix="clatch-models-")


def kept(make):
    """Turns `make(path, *variant)`, which writes a model, into a function that gives its path."""

    @functools.wraps(make)
    def path_of(*variant):
        name = "-".join([make.__name__, *map(str, variant)])
        folder = Path(os.environ.get("CLATCH_TEST_MODELS") or scratch().name, name)
        if not (folder / "complete").exists():
            folder.mkdir(parents=True, exist_ok=True)
            make(str(folder / "model.onnx"), *variant)
            (folder / "complete").touch()
        return str(folder / "model.onnx")

    return path_of


def whole_on_clatch(model, device):
    session = on_clatch(model, alone=False, device=device)
    assert groups_of(session, "CPUExecutionProvider") == []
    assert len(groups_of(session)) == 1
    return session


def distance(ours, theirs):
    """As a share of their norm."""
    assert ours.shape == theirs.shape
    theirs = theirs.astype(float)
    return numpy.linalg.norm(ours - theirs) / numpy.linalg.norm(theirs)


def assert_runs_whole(model, device, runs, tolerance):
    """Every output of every run is near the CPU provider's."""
    session, reference = whole_on_clatch(model, device), on_host(model)
    for inputs in runs:
        pairs = zip(session.run(None, inputs), reference.run(None, inputs), strict=True)
        for end, (ours, theirs) in zip(reference.get_outputs(), pairs, strict=True):
            error = distance(ours, theirs)
            assert error <= tolerance, f"{end.name} is off by {error:.1e}"
