pkgconfig_DATA += src/core/clatch.pc
EXTRA_DIST += src/core/libclatch.map

# Everything but the search for a driver, which tests replace with a backend of their own.
noinst_LTLIBRARIES += libcore.la
libcore_la_SOURCES = \
	src/core/api.c src/core/api.h src/core/borrowing.c src/core/context.c src/core/context.h \
	src/core/device.c src/core/device.h src/core/discovery.h src/core/division_handler.c src/core/division_handler.h \
	src/core/dlpack.c \
	src/core/dlpack_layout.h src/core/event.c src/core/event.h src/core/fallback.c \
	src/core/fallback.h src/core/footprint.c src/core/footprint.h src/core/kernel.c \
	src/core/layout.c src/core/layout.h src/core/log.c src/core/log.h src/core/map.h \
	src/core/mapping.c src/core/normalise.c src/core/normalise.h src/core/op.c src/core/op.h \
	src/core/pool.c src/core/pool.h src/core/promotion.c src/core/promotion.h \
	src/core/refcount.h src/core/scalar.c src/core/scalar.h src/core/selector.c \
	src/core/selector.h src/core/settings.c src/core/settings.h src/core/storage.c \
	src/core/storage.h src/core/stream.c src/core/stream.h src/core/system.c src/core/system.h \
	src/core/tensor.c src/core/tensor.h src/core/tier.c src/core/tier.h src/core/trace.c \
	src/core/trace.h src/core/transfer.c src/core/view.c src/core/graph/arena.c \
	src/core/graph/arena.h src/core/graph/capture.c src/core/graph/describe.c \
	src/core/graph/describe.h src/core/graph/fuse_attention.c src/core/graph/fuse_centred_norm.c \
	src/core/graph/fuse_composed_activation.c src/core/graph/fuse_composed_norm.c \
	src/core/graph/fuse_conv_epilogue.c src/core/graph/fuse_copy.c \
	src/core/graph/fuse_copy_into_map.c src/core/graph/fuse_gated_matmul.c \
	src/core/graph/fuse_maps.c src/core/graph/fuse_matmul_epilogue.c \
	src/core/graph/fuse_norm_into_product.c src/core/graph/fuse_norm_residual.c \
	src/core/graph/fuse_norm_weight.c src/core/graph/fuse_rope_scatter.c \
	src/core/graph/fuse_scale_into_matmul.c src/core/graph/fuse_sibling_products.c \
	src/core/graph/fuse_softmax_prologue.c src/core/graph/graph.c src/core/graph/graph.h \
	src/core/graph/lifetime.c src/core/graph/lifetime.h src/core/graph/narrow.c \
	src/core/graph/passes.c src/core/graph/passes.h src/core/graph/placement.c \
	src/core/graph/placement.h src/core/graph/recording.c src/core/graph/recording.h \
	src/core/graph/reindex.c src/core/graph/reindex.h src/core/graph/rewrite.c \
	src/core/graph/rewrite.h src/core/graph/rewrite_pointwise_conv.c src/core/graph/trail.c \
	src/core/graph/trail.h src/core/ops/attention.c src/core/ops/call.c src/core/ops/call.h \
	src/core/ops/elementwise.c src/core/ops/image.c src/core/ops/indexed.c src/core/ops/matmul.c \
	src/core/ops/moves.c src/core/ops/reduce.c src/core/ops/reduction.c src/core/ops/reduction.h \
	src/core/ops/rowwise.c
libcore_la_SOURCES += \
	src/core/group/copy.c src/core/group/copy.h src/core/group/group.c src/core/group/group.h \
	src/core/group/job.c src/core/group/job.h src/core/group/loan.c src/core/group/loan.h \
	src/core/group/measure.c src/core/group/measure.h src/core/group/ops.c src/core/group/part.c \
	src/core/group/part.h src/core/group/split.c src/core/group/split.h

lib_LTLIBRARIES += libclatch.la
libclatch_la_SOURCES = src/core/discovery.c
libclatch_la_LIBADD = libcore.la libcpu.la libbase.la libclatch-loader.la
libclatch_la_LDFLAGS = $(LINK_SHARED) -version-info 0:0:0 \
	-Wl,--version-script,$(srcdir)/src/core/libclatch.map
EXTRA_libclatch_la_DEPENDENCIES = src/core/libclatch.map
