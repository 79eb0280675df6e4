check_PROGRAMS += tests/core/test_core tests/core/test_stubbed
TESTS += tests/core/test_core tests/core/test_stubbed tests/core/test_core_opencl.sh
EXTRA_DIST += tests/core/test_core_opencl.sh

check_LTLIBRARIES += libcorefixture.la
libcorefixture_la_CPPFLAGS = $(TEST_CPPFLAGS)
libcorefixture_la_SOURCES = \
	tests/core/fixture.c tests/core/fixture.h tests/core/groups.h tests/core/scene.c \
	tests/core/scene.h

tests_core_test_core_CPPFLAGS = $(TEST_CPPFLAGS)
tests_core_test_core_LDADD = libcorefixture.la libscratch.la $(TEST_LIBS) libclatch.la
tests_core_test_core_SOURCES = \
	tests/core/composed_norm.c tests/core/discovery.c tests/core/exchange.c tests/core/fusion.c \
	tests/core/binding.c tests/core/graph_cache.c tests/core/random_lengths.c tests/core/resizing.c \
	tests/core/hazards.c tests/core/lender.c tests/core/lender.h tests/core/llama.c \
	tests/core/mixed_fusion.c tests/core/promotion.c tests/core/random_graphs.c \
	tests/core/random_maps.c tests/core/recording.c tests/core/refusals.c \
	tests/core/kept_casts.c tests/core/shared_memory.c tests/core/sizes.c tests/core/streams.c \
	tests/core/results.c \
	tests/core/spelled_out.c tests/core/test_core.c tests/core/transfers.c tests/core/views.c

tests_core_test_stubbed_CPPFLAGS = $(TEST_CPPFLAGS)
tests_core_test_stubbed_LDADD = \
	libcorefixture.la libscratch.la $(TEST_LIBS) libcore.la libcpu.la libbase.la
tests_core_test_stubbed_SOURCES = \
	tests/core/arena.c tests/core/fallback.c tests/core/narrowing.c tests/core/pool.c \
	tests/core/selection.c tests/core/stub.c tests/core/stub.h tests/core/tasks.c \
	tests/core/test_stubbed.c
