"""Registers the provider of the build tree that CLATCH_TEST_LIBRARIES names, in strict mode."""

import os
import sys
import zlib
from pathlib import Path

import numpy
import onnxruntime
import pytest
from sessions import LIBRARIES, LIBRARY, PROVIDER, offered_devices

# The benchmarks have some of the models.
sys.path.append(str(Path(__file__).parents[2] / "bench"))


def pytest_configure(config):
    config.addinivalue_line("markers", "slow: takes minutes on a CPU driver")
    config.addinivalue_line("markers", "smoke: part of a check that takes about a minute")
    os.environ.setdefault("CLATCH_DEVICE", "opencl")
    os.environ.setdefault("CLATCH_CACHE_DIR", str(LIBRARIES.parent / "test-cache/clatch"))
    os.environ.setdefault("POCL_CACHE_DIR", str(LIBRARIES.parent / "test-cache/pocl"))
    os.environ.update(CLATCH_STRICT="1", POCL_WORK_GROUP_SPECIALIZATION="0")
    onnxruntime.register_execution_provider_library(PROVIDER, str(LIBRARY))
    assert len(offered_devices()) == 1


@pytest.fixture
def rng(request):
    return numpy.random.default_rng(zlib.crc32(request.node.name.encode()))
