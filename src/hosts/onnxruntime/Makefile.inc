# The host that `make onnxruntime` installs. Without --with-onnxruntime, it gives the headers.
ONNXRUNTIME_HOST = $(HOSTS_DIR)/onnxruntime

if WITH_ONNXRUNTIME
pluginexec_LTLIBRARIES += libclatch-onnxruntime.la
onnxruntime_headers = $(ONNXRUNTIME_HEADERS)
else
EXTRA_LTLIBRARIES += libclatch-onnxruntime.la
CLEANFILES += libclatch-onnxruntime.la
onnxruntime_headers = $(ONNXRUNTIME_HOST)/prefix/include/onnxruntime/core/session
onnxruntime_shared = -rpath $(pluginexecdir)
endif

libclatch_onnxruntime_la_SOURCES = \
	src/hosts/onnxruntime/alarms.c src/hosts/onnxruntime/alarms.h \
	src/hosts/onnxruntime/constants.c src/hosts/onnxruntime/constants.h \
	src/hosts/onnxruntime/engine.c src/hosts/onnxruntime/engine.h \
	src/hosts/onnxruntime/halves.c src/hosts/onnxruntime/halves.h \
	src/hosts/onnxruntime/factory.c src/hosts/onnxruntime/host.c src/hosts/onnxruntime/host.h \
	src/hosts/onnxruntime/memory.c src/hosts/onnxruntime/memory.h src/hosts/onnxruntime/model.c \
	src/hosts/onnxruntime/model.h src/hosts/onnxruntime/partition.c \
	src/hosts/onnxruntime/overrides.c src/hosts/onnxruntime/overrides.h \
	src/hosts/onnxruntime/partition.h src/hosts/onnxruntime/plans.c \
	src/hosts/onnxruntime/plans.h src/hosts/onnxruntime/provider.c \
	src/hosts/onnxruntime/provider.h src/hosts/onnxruntime/recorder.c \
	src/hosts/onnxruntime/recorder.h src/hosts/onnxruntime/subgraph.c \
	src/hosts/onnxruntime/subgraph.h src/hosts/onnxruntime/transfer.c \
	src/hosts/onnxruntime/transfer.h src/hosts/onnxruntime/ops/activations.c \
	src/hosts/onnxruntime/ops/axes.c src/hosts/onnxruntime/ops/elementwise.c \
	src/hosts/onnxruntime/ops/expressions.c src/hosts/onnxruntime/ops/gathers.c \
	src/hosts/onnxruntime/ops/images.c src/hosts/onnxruntime/ops/norms.c \
	src/hosts/onnxruntime/ops/operations.c src/hosts/onnxruntime/ops/operations.h \
	src/hosts/onnxruntime/ops/pieces.c src/hosts/onnxruntime/ops/products.c \
	src/hosts/onnxruntime/ops/reductions.c src/hosts/onnxruntime/ops/shapes.c \
	src/hosts/onnxruntime/ops/sources.c src/hosts/onnxruntime/ops/tensors.h \
	src/hosts/onnxruntime/ops/views.c
libclatch_onnxruntime_la_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir)/include \
	-isystem "$(onnxruntime_headers)"
libclatch_onnxruntime_la_LDFLAGS = $(LINK_MODULE) $(onnxruntime_shared)
libclatch_onnxruntime_la_LIBADD = libclatch.la
