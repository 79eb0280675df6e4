include src/hosts/example/Makefile.inc
include src/hosts/ggml/Makefile.inc
