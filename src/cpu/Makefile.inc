noinst_LTLIBRARIES += libcpu.la libcpu-baseline.la
libcpu_la_SOURCES = \
	src/cpu/backend.c src/cpu/backend.h src/cpu/folds.c src/cpu/folds.h src/cpu/loops.h \
	src/cpu/machine.c src/cpu/machine.h src/cpu/memory.c src/cpu/memory.h src/cpu/ops.h \
	src/cpu/panels.c src/cpu/panels.h src/cpu/product.c src/cpu/product.h src/cpu/rows.c \
	src/cpu/rows.h src/cpu/tiers.c src/cpu/tiers.h src/cpu/totals.c src/cpu/totals.h \
	src/cpu/windows.c src/cpu/windows.h src/cpu/workers.c src/cpu/workers.h \
	src/cpu/ops/attention.c src/cpu/ops/conv.c src/cpu/ops/copy.c src/cpu/ops/index.c \
	src/cpu/ops/map.c src/cpu/ops/matmul.c src/cpu/ops/normalise.c src/cpu/ops/pool.c \
	src/cpu/ops/reduce.c src/cpu/ops/rope.c src/cpu/ops/scan.c
libcpu_la_LIBADD = libcpu-baseline.la

# The inner loops, once for each instruction set. These flags keep infinities and NaNs.
CPU_LOOPS = \
	src/cpu/loops/angles.h src/cpu/loops/blocks.h src/cpu/loops/casts.h src/cpu/loops/doubles.h \
	src/cpu/loops/elementwise.h src/cpu/loops/exponentials.h src/cpu/loops/generic_math.h \
	src/cpu/loops/halves.h src/cpu/loops/moves.h src/cpu/loops/products.h \
	src/cpu/loops/scaling.h src/cpu/loops/sums.h src/cpu/loops/table.c src/cpu/loops/vector.h
CPU_LOOPS_FLAGS = $(AM_CFLAGS) -fopenmp-simd -ffp-contract=fast -fno-trapping-math -fno-math-errno \
	-fno-strict-aliasing
libcpu_baseline_la_SOURCES = $(CPU_LOOPS)
libcpu_baseline_la_CFLAGS = $(CPU_LOOPS_FLAGS)

if HOST_X86_64
noinst_LTLIBRARIES += libcpu-avx2.la libcpu-avx512.la
libcpu_la_LIBADD += libcpu-avx2.la libcpu-avx512.la
libcpu_avx2_la_SOURCES = $(CPU_LOOPS)
libcpu_avx2_la_CFLAGS = $(CPU_LOOPS_FLAGS) -DLOOPS_TABLE=loops_avx2 -mavx2 -mfma -mf16c
libcpu_avx512_la_SOURCES = $(CPU_LOOPS)
libcpu_avx512_la_CFLAGS = $(CPU_LOOPS_FLAGS) -DLOOPS_TABLE=loops_avx512 -mfma -mf16c \
	-mavx512f -mavx512bw -mavx512dq -mavx512vl
endif
