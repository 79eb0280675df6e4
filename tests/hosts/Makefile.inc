include tests/hosts/llama/Makefile.inc
