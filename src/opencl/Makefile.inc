pluginexec_LTLIBRARIES += clatch-opencl.la
clatch_opencl_la_SOURCES = \
	src/opencl/instance.c src/opencl/instance.h src/opencl/lent.c src/opencl/lent.h \
	src/opencl/ops/attention.c src/opencl/ops/choose.h src/opencl/ops/conv.c \
	src/opencl/ops/dispatch.c src/opencl/ops/dispatch.h src/opencl/ops/formula.c \
	src/opencl/ops/formula.h src/opencl/ops/gemm_mma.c src/opencl/ops/gemm_portable.c \
	src/opencl/ops/gemm_simd.c src/opencl/ops/gemm_thin.c src/opencl/ops/gemm_wgmma.c \
	src/opencl/ops/gemv.c src/opencl/ops/gemv_stream.c src/opencl/ops/indexed_rows.c \
	src/opencl/ops/map.c src/opencl/ops/matmul.c src/opencl/ops/matmul.h \
	src/opencl/ops/matmul_launch.c src/opencl/ops/operands.c src/opencl/ops/reduce.c \
	src/opencl/ops/narrowing.c src/opencl/ops/narrowing.h \
	src/opencl/ops/rows.c src/opencl/ops/scan.c src/opencl/ops/transpose.c src/opencl/ops/window.c \
	src/opencl/ops/window.h src/opencl/plan.c src/opencl/plan.h src/opencl/plugin.c \
	src/opencl/runtime/buffer_guard.c src/opencl/runtime/buffer_guard.h \
	src/opencl/runtime/builder.c src/opencl/runtime/builder.h src/opencl/runtime/compiler.c \
	src/opencl/runtime/compiler.h src/opencl/runtime/custom.h src/opencl/runtime/custom_kernel.c \
	src/opencl/runtime/custom_program.c src/opencl/runtime/custom_turns.c \
	src/opencl/runtime/custom_turns.h src/opencl/runtime/device.c src/opencl/runtime/device.h \
	src/opencl/runtime/disk_cache.c src/opencl/runtime/disk_cache.h src/opencl/runtime/events.c \
	src/opencl/runtime/events.h src/opencl/runtime/fence.c src/opencl/runtime/fence.h \
	src/opencl/runtime/lane.c src/opencl/runtime/lane.h \
	src/opencl/runtime/launch.c src/opencl/runtime/launch.h src/opencl/runtime/mapping.c \
	src/opencl/runtime/memory.c src/opencl/runtime/memory.h src/opencl/runtime/program.c \
	src/opencl/runtime/program.h src/opencl/runtime/queue.c src/opencl/runtime/queue.h \
	src/opencl/runtime/ptx.c src/opencl/runtime/ptx.h \
	src/opencl/runtime/recipe.c src/opencl/runtime/recipe.h src/opencl/runtime/sources.c \
	src/opencl/runtime/sources.h src/opencl/runtime/sub_buffer.c src/opencl/runtime/sub_buffer.h \
	src/opencl/runtime/timeline.c src/opencl/runtime/timeline.h src/opencl/runtime/transfer.c \
	src/opencl/runtime/transfer.h src/opencl/runtime/tuning_file.c \
	src/opencl/runtime/tuning_file.h src/opencl/tuning/problems.c src/opencl/tuning/problems.h \
	src/opencl/tuning/tiers.c src/opencl/tuning/tiers.h src/opencl/tuning/trial.c \
	src/opencl/tuning/trial.h src/opencl/tuning/tuner.c src/opencl/tuning/tuner.h
clatch_opencl_la_CPPFLAGS = $(AM_CPPFLAGS) -I$(srcdir)/kernels -DSOURCE_ROOT='"$(srcdir)"'
clatch_opencl_la_LIBADD = libbase.la libclatch-loader.la
clatch_opencl_la_LDFLAGS = $(LINK_MODULE) -Wl,--version-script=$(srcdir)/src/opencl/plugin.map

kernel_sources = \
	kernels/attention.cl kernels/attention_merge.cl kernels/common/activation.cl \
	kernels/common/arithmetic.cl kernels/common/attention.cl kernels/common/lanes.cl \
	kernels/common/matmul.cl kernels/common/params.h kernels/common/parts.cl \
	kernels/common/prelude.cl kernels/common/quantised.cl kernels/common/row.cl \
	kernels/common/typed.cl kernels/common/units.cl kernels/gemm.cl kernels/gemm_finish.cl \
	kernels/gemv.cl kernels/indexed_rows.cl kernels/map.cl kernels/nvidia/attention_wgmma.cl \
	kernels/nvidia/gathered_windows.cl kernels/nvidia/gemm_mma.cl kernels/nvidia/gemm_thin.cl \
	kernels/nvidia/gemm_wgmma.cl kernels/nvidia/gemv_stream.cl kernels/nvidia/mma.cl \
	kernels/nvidia/scale_rows.cl kernels/nvidia/tile_output.cl kernels/nvidia/tma.cl \
	kernels/nvidia/wgmma.cl kernels/reduce.cl kernels/rope.cl kernels/row_norm.cl \
	kernels/scan.cl kernels/simd/gemm.cl kernels/simd/gemm_pack.cl kernels/softmax.cl \
	kernels/transpose.cl kernels/unfold.cl kernels/window.cl
EXTRA_DIST += $(kernel_sources) src/opencl/plugin.map

embedding_object = src/opencl/runtime/clatch_opencl_la-sources.lo
$(embedding_object): $(kernel_sources) src/base/formulas.h
