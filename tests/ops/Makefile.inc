check_PROGRAMS += tests/ops/check-ops tests/ops/check-huge tests/ops/cpu-threads tests/ops/manual \
	tests/ops/formats

OPS_FUNCTIONS = tests/ops/functions.c tests/ops/functions.h tests/ops/types.c tests/ops/types.h

tests_ops_check_ops_SOURCES = \
	tests/ops/answers.c tests/ops/attention.c tests/ops/casts.c tests/ops/chains.c tests/ops/elementwise.c \
	tests/ops/complex.c tests/ops/composites.c \
	tests/ops/experts.c tests/ops/folds.c tests/ops/fused.c tests/ops/gemm.c tests/ops/groups.c \
	tests/ops/groups.h tests/ops/images.c tests/ops/main.c tests/ops/maps.c tests/ops/maps.h \
	tests/ops/matrices.c tests/ops/moves.c tests/ops/pad.c tests/ops/products.c \
	tests/ops/products.h tests/ops/quantised.c tests/ops/ranges.c tests/ops/recording.c \
	tests/ops/recording.h tests/ops/recurrence.c tests/ops/reduce.c tests/ops/reference.h \
	tests/ops/reference_attention.c tests/ops/reference_attention.h tests/ops/reference_dots.c \
	tests/ops/reference_dots.h tests/ops/reference_elements.c tests/ops/reference_images.c \
	tests/ops/reference_products.c tests/ops/reference_reductions.c tests/ops/reference_rows.c \
	tests/ops/resize.c tests/ops/route.c tests/ops/rows.c tests/ops/sums.c tests/ops/top_k.c \
	tests/ops/cells.c tests/ops/combine.c tests/ops/draws.c tests/ops/sampling.c tests/ops/selection.c \
	tests/ops/gradients.c tests/ops/image_gradients.c tests/ops/trained_attention.c \
	tests/ops/misfits.c tests/ops/values.c $(OPS_FUNCTIONS)
tests_ops_check_ops_CPPFLAGS = $(TEST_CPPFLAGS)
tests_ops_check_ops_LDADD = $(TEST_LIBS) libclatch.la

tests_ops_check_huge_SOURCES = tests/ops/huge.c
tests_ops_check_huge_CPPFLAGS = $(TEST_CPPFLAGS)
tests_ops_check_huge_LDADD = $(TEST_LIBS) libclatch.la

tests_ops_cpu_threads_SOURCES = tests/ops/cpu_threads.c
tests_ops_cpu_threads_CPPFLAGS = $(TEST_CPPFLAGS)
tests_ops_cpu_threads_LDADD = $(TEST_LIBS) libclatch.la

tests_ops_manual_SOURCES = tests/ops/manual.c $(OPS_FUNCTIONS)
tests_ops_manual_CPPFLAGS = $(TEST_CPPFLAGS) -DOPS_MANUAL='"$(abs_top_srcdir)/docs/ops.md"'
tests_ops_manual_LDADD = $(TEST_LIBS) libclatch.la

tests_ops_formats_SOURCES = tests/ops/formats.c
tests_ops_formats_CPPFLAGS = $(TEST_CPPFLAGS)
tests_ops_formats_LDADD = $(TEST_LIBS) libclatch.la

# The slowest come first, so that two cores finish together.
OPS_OPENCL_RUNS = \
	tests/ops/opencl.attention tests/ops/opencl.gemm tests/ops/opencl.quantised \
	tests/ops/opencl.experts tests/ops/opencl.recurrence tests/ops/opencl.route tests/ops/opencl.chains \
	tests/ops/opencl.moves tests/ops/opencl.rows tests/ops/opencl.reduce \
	tests/ops/opencl.elementwise tests/ops/opencl.values tests/ops/opencl.images \
	tests/ops/opencl.fused tests/ops/opencl.casts tests/ops/opencl.sums tests/ops/opencl.ranges \
	tests/ops/opencl.trained_attention tests/ops/opencl.image_gradients tests/ops/opencl.gradients \
	tests/ops/opencl.composites tests/ops/opencl.complex \
	tests/ops/opencl.folds tests/ops/opencl.pad tests/ops/opencl.resize tests/ops/opencl.matrices \
	tests/ops/opencl.selection tests/ops/opencl.sampling tests/ops/opencl.cells tests/ops/opencl.combine \
	tests/ops/opencl.answers tests/ops/opencl.top_k tests/ops/opencl.draws
# PoCL gets the simd tier by default. Oclgrind runs the rest of the portable tier.
OPS_SLOW_RUNS = \
	tests/ops/opencl.gemm.portable tests/ops/opencl.answers.portable.12 \
	tests/ops/opencl.answers.portable.1 tests/ops/opencl.top_k.portable \
	tests/ops/opencl.selection.portable tests/ops/opencl.cells.portable tests/ops/opencl.matrices.portable
OPS_RUNS = $(OPS_OPENCL_RUNS) tests/ops/opencl.answers.portable.256 \
	tests/ops/cpu.all tests/ops/cpu.all.portable.1
if HOST_X86_64
OPS_RUNS += tests/ops/cpu.all.avx2.8
endif

TESTS += $(OPS_RUNS) tests/ops/cpu-threads tests/ops/manual tests/ops/formats
SLOW_TESTS += $(OPS_SLOW_RUNS)
CLEANFILES += $(OPS_RUNS) $(OPS_SLOW_RUNS)
EXTRA_DIST += tests/ops/run-group.sh

$(OPS_RUNS) $(OPS_SLOW_RUNS): | tests/ops/check-ops
	$(AM_V_at)ln -sf '$(abs_srcdir)/tests/ops/run-group.sh' $@

# 77 means that there is no OpenCL device with room for the tensors.
check-huge: all tests/ops/check-huge
	$(AM_V_at)$(AM_TESTS_ENVIRONMENT) CLATCH_TEST_DEVICE=cpu tests/ops/check-huge
	$(AM_V_at)$(AM_TESTS_ENVIRONMENT) CLATCH_TEST_DEVICE=opencl tests/ops/check-huge || test $$? = 77
