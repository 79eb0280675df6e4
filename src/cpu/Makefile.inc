noinst_LTLIBRARIES += libcpu.la libcpu-baseline.la
libcpu_la_SOURCES = $(files_src_cpu)
libcpu_la_LIBADD = libcpu-baseline.la

# The inner loops, once for each instruction set. These flags keep infinities and NaNs.
CPU_LOOPS_FLAGS = $(AM_CFLAGS) -fopenmp-simd -ffp-contract=fast -fno-trapping-math -fno-math-errno \
	-fno-strict-aliasing
libcpu_baseline_la_SOURCES = src/cpu/loops/main.c
libcpu_baseline_la_CFLAGS = $(CPU_LOOPS_FLAGS)

if HOST_X86_64
noinst_LTLIBRARIES += libcpu-avx2.la libcpu-avx512.la
libcpu_la_LIBADD += libcpu-avx2.la libcpu-avx512.la
libcpu_avx2_la_SOURCES = src/cpu/loops/main.c
libcpu_avx2_la_CFLAGS = $(CPU_LOOPS_FLAGS) -DLOOPS_TABLE=loops_avx2 -mavx2 -mfma -mf16c
libcpu_avx512_la_SOURCES = src/cpu/loops/main.c
libcpu_avx512_la_CFLAGS = $(CPU_LOOPS_FLAGS) -DLOOPS_TABLE=loops_avx512 -mfma -mf16c \
	-mavx512f -mavx512bw -mavx512dq -mavx512vl
endif
