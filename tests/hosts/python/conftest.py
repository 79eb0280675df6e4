"""Devices in strict mode, and a random generator that the name of each test seeds."""

import os
import zlib

import clatch
import numpy
import pytest

# On OpenCL nearly every random case compiles a kernel.
DEFAULT_CASE_COUNTS = {"cpu": 150, "opencl": 1}


def pytest_configure():
    clatch.configure(device="opencl" if has_opencl() else "cpu", strict=has_opencl())


def has_opencl():
    return any(device.backend == "opencl" for device in clatch.devices())


def missing(what):
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"{what} is missing")


@pytest.fixture(scope="session")
def cpu():
    return clatch.find_device("cpu")


@pytest.fixture(scope="session")
def opencl():
    if not has_opencl():
        missing("an OpenCL device")
    return clatch.find_device("opencl")


@pytest.fixture(params=["cpu", "opencl"])
def device(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def as_default(device, monkeypatch):
    monkeypatch.setattr(device._context, "default_device", device)


@pytest.fixture
def torch():
    try:
        import torch
    except ImportError:
        missing("PyTorch")
    return torch


@pytest.fixture
def rng(request):
    return numpy.random.default_rng(zlib.crc32(request.node.name.encode()))


@pytest.fixture
def cases(device):
    """Counts the random cases of a test. NumPy's references may overflow quietly."""
    with numpy.errstate(all="ignore"):
        yield range(int(os.environ.get("CLATCH_TEST_RANDOM", DEFAULT_CASE_COUNTS[device.backend])))
