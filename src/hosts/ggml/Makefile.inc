# The llama.cpp that `make llama` installs. Without --with-ggml, the adapter is built against it.
LLAMA_PACKAGE_VERSION = 0.3.38
LLAMA_HOST = $(HOSTS_DIR)/llama-$(LLAMA_PACKAGE_VERSION)

if WITH_GGML
pluginexec_LTLIBRARIES += libggml-clatch.la
ggml_tree = $(GGML_TREE)
else
EXTRA_LTLIBRARIES += libggml-clatch.la
CLEANFILES += libggml-clatch.la
ggml_tree = $(LLAMA_HOST)/source/ggml
ggml_shared = -rpath $(pluginexecdir)
endif

libggml_clatch_la_SOURCES = \
	src/hosts/ggml/backend.c src/hosts/ggml/backend.h \
	src/hosts/ggml/buffer.c src/hosts/ggml/buffer.h \
	src/hosts/ggml/claims.c src/hosts/ggml/claims.h \
	src/hosts/ggml/detour.c src/hosts/ggml/detour.h \
	src/hosts/ggml/engine.c src/hosts/ggml/engine.h \
	src/hosts/ggml/fingerprint.c src/hosts/ggml/fingerprint.h \
	src/hosts/ggml/graph_cache.c src/hosts/ggml/graph_cache.h \
	src/hosts/ggml/host.c src/hosts/ggml/host.h \
	src/hosts/ggml/layout.c src/hosts/ggml/layout.h \
	src/hosts/ggml/liveness.c src/hosts/ggml/liveness.h \
	src/hosts/ggml/loans.c src/hosts/ggml/loans.h \
	src/hosts/ggml/oversize.c src/hosts/ggml/oversize.h \
	src/hosts/ggml/program.c src/hosts/ggml/program.h \
	src/hosts/ggml/recorder.c src/hosts/ggml/recorder.h \
	src/hosts/ggml/registry.c \
	src/hosts/ggml/tables.c src/hosts/ggml/tables.h \
	src/hosts/ggml/translate.c src/hosts/ggml/translate.h \
	src/hosts/ggml/ops/elementwise.c src/hosts/ggml/ops/moves.c \
	src/hosts/ggml/ops/normalise.c src/hosts/ggml/ops/ops.h \
	src/hosts/ggml/ops/parameters.h \
	src/hosts/ggml/ops/products.c src/hosts/ggml/ops/rope.c src/hosts/ggml/ops/windows.c
libggml_clatch_la_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir)/include \
	-isystem "$(ggml_tree)/include" -isystem "$(ggml_tree)/src"
# Unoptimised builds keep the unused helpers of ggml's headers, which call into ggml.
libggml_clatch_la_CFLAGS = $(AM_CFLAGS) -ffunction-sections
libggml_clatch_la_LDFLAGS = $(LINK_MODULE) -Wl,--gc-sections $(ggml_shared)
libggml_clatch_la_LIBADD = libclatch.la
