# A Check program takes these two, and the Clatch libraries that it uses.
TEST_CPPFLAGS = $(AM_CPPFLAGS) -I$(srcdir)/tests $(CHECK_CFLAGS)
TEST_LIBS = libtestsupport.la libbase.la $(CHECK_LIBS)

check_LTLIBRARIES += libtestsupport.la
libtestsupport_la_CPPFLAGS = $(TEST_CPPFLAGS)
libtestsupport_la_SOURCES = \
	tests/support/bounded.c tests/support/bounded.h \
	tests/support/cases.c tests/support/cases.h \
	tests/support/device.c tests/support/device.h \
	tests/support/formats.c tests/support/formats.h \
	tests/support/matching.c tests/support/matching.h \
	tests/support/random.c tests/support/random.h \
	tests/support/suite.c tests/support/suite.h \
	tests/support/tensors.c tests/support/tensors.h

# Clatch and the drivers keep their caches in the build tree, and the caller's choices of device
# do not reach the tests. PoCL is kept from compiling each kernel again for its group size.
TEST_CACHE = $(abs_builddir)/test-cache
AM_TESTS_ENVIRONMENT = \
	unset CLATCH_DEVICE CLATCH_STRICT CLATCH_CACHE_DIR CLATCH_LOG CLATCH_TRACE CLATCH_PROBE \
		CLATCH_REPLAY CLATCH_LAUNCH_MICROSECONDS; \
	export XDG_CACHE_HOME='$(TEST_CACHE)' POCL_CACHE_DIR='$(TEST_CACHE)/pocl' \
		POCL_WORK_GROUP_SPECIALIZATION=0 CUDA_CACHE_PATH='$(TEST_CACHE)/nvidia' \
		CC='$(CC)' CFLAGS='$(CFLAGS)' abs_top_srcdir='$(abs_top_srcdir)' abs_top_builddir='$(abs_top_builddir)';

clean-local: clean-test-cache
clean-test-cache:
	rm -rf '$(TEST_CACHE)'
