if HAVE_CHECK
if ENABLE_MLIR
check_PROGRAMS += tests/hosts/mlir/spirv tests/hosts/mlir/calls
# The other needs a driver with SPIR-V, which .ci/check-mlir installs.
TESTS += tests/hosts/mlir/spirv

tests_hosts_mlir_spirv_SOURCES = tests/hosts/mlir/test_spirv.c src/hosts/mlir/spirv.c
tests_hosts_mlir_spirv_CPPFLAGS = $(TEST_CPPFLAGS)
tests_hosts_mlir_spirv_LDADD = $(TEST_LIBS)

tests_hosts_mlir_calls_SOURCES = tests/hosts/mlir/test_calls.c
tests_hosts_mlir_calls_CPPFLAGS = $(TEST_CPPFLAGS)
tests_hosts_mlir_calls_LDADD = $(TEST_LIBS) libclatch-mlir.la libclatch.la libclatch-loader.la
endif
endif

EXTRA_DIST += tests/hosts/mlir/kernels.spvasm tests/hosts/mlir/lower.sh tests/hosts/mlir/programs
