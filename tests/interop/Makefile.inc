check_PROGRAMS += tests/interop/check-interop
TESTS += tests/interop/check-interop

tests_interop_check_interop_SOURCES = \
	tests/interop/borrowing.c tests/interop/host.c tests/interop/host.h tests/interop/kernels.c \
	tests/interop/main.c tests/interop/memory.c tests/interop/timing.c
tests_interop_check_interop_CPPFLAGS = $(FAKE_CPPFLAGS)
tests_interop_check_interop_LDADD = libscratch.la $(TEST_LIBS) libclatch.la
