EXTRA_DIST += tests/windows/common.sh tests/windows/linkage.sh tests/windows/test_command.sh \
	tests/windows/test_llama.sh tests/windows/test_search.sh tests/windows/test_wheel.py

# .ci/check-windows builds these, and the suites that need no more of POSIX than posix.h has.
if SYSTEM_WINDOWS
tests/%.lo tests/%.o: SYSTEM_CPPFLAGS = -include $(srcdir)/tests/windows/posix.h
libtestsupport_la_SOURCES += tests/windows/posix.c tests/windows/posix.h
libtestsupport_la_LIBADD = -lquadmath

check_PROGRAMS += tests/windows/system tests/windows/echo
tests_windows_system_CPPFLAGS = $(FAKE_CPPFLAGS)
tests_windows_system_LDADD = libscratch.la $(TEST_LIBS)
tests_windows_echo_LDADD = libbase.la

check_LTLIBRARIES += fake-windows.la
fake_windows_la_SOURCES = tests/fake/driver.c tests/windows/driver.c
fake_windows_la_CPPFLAGS = $(FAKE_CPPFLAGS)
fake_windows_la_LDFLAGS = $(LINK_FAKE) -no-undefined
fake_windows_la_LIBADD = libbase.la
endif
