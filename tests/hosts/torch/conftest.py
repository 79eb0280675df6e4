"""CLATCH_DEVICE chooses the device, and CLATCH_STRICT=1 is for OpenCL ones."""

import clatch.torch
import pytest
import torch


def pytest_configure(config):
    config.addinivalue_line("markers", "uses_host: the test may fall back to the host")
    config.addinivalue_line("markers", "large: on OpenCL it compiles hundreds of kernels")


@pytest.fixture(autouse=True)
def seeded_and_on_the_device(request):
    torch.manual_seed(0)
    before = clatch.torch.fallbacks.copy()
    yield
    torch.clatch.synchronize()
    assert request.node.get_closest_marker("uses_host") or clatch.torch.fallbacks == before
