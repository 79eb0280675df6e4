include src/hosts/example/Makefile.inc
include src/hosts/ggml/Makefile.inc
include src/hosts/mlir/Makefile.inc
include src/hosts/python/Makefile.inc
