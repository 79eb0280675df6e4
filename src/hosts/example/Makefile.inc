noinst_PROGRAMS += clatch-example
clatch_example_SOURCES = \
	src/hosts/example/block.c src/hosts/example/block.h src/hosts/example/example.c
clatch_example_LDADD = libbase.la

example: all
	@./clatch-example .libs/libclatch.so

.PHONY: example

noinst_PROGRAMS += clatch-split-image
clatch_split_image_SOURCES = src/hosts/example/split_image.c
clatch_split_image_LDADD = libclatch.la libbase.la

bench-groups: all
	@./clatch-split-image && CLATCH_MEMORY=buffer ./clatch-split-image

.PHONY: bench-groups
