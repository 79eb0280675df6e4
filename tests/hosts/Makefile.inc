include tests/hosts/llama/Makefile.inc
include tests/hosts/mlir/Makefile.inc
