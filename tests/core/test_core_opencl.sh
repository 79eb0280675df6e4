#!/bin/sh
# Runs the core's tests on the best OpenCL device.
CLATCH_TEST_DEVICE=opencl exec tests/core/test_core
