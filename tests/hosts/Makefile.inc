include tests/hosts/llama/Makefile.inc
include tests/hosts/mlir/Makefile.inc
include tests/hosts/onnxruntime/Makefile.inc
