noinst_PROGRAMS += clatch-example
clatch_example_SOURCES = \
	src/hosts/example/block.c src/hosts/example/block.h src/hosts/example/example.c

example: all
	@./clatch-example .libs/libclatch.so

.PHONY: example
