if HAVE_CHECK
include tests/support/Makefile.inc
include tests/loader/Makefile.inc
include tests/core/Makefile.inc
include tests/ops/Makefile.inc
include tests/faults/Makefile.inc
include tests/opencl/Makefile.inc
include tests/interop/Makefile.inc
include tests/cli/Makefile.inc
include tests/group/Makefile.inc
endif
.PHONY: check-huge check-platforms check-soak clean-test-cache
include tests/hosts/Makefile.inc
include tests/bench/Makefile.inc
include tests/fuzz/Makefile.inc
EXTRA_DIST += tests/abi/clatch.abi tests/install/examples.py tests/install/surroundings.c
