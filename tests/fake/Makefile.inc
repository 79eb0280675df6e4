FAKE_CPPFLAGS = $(TEST_CPPFLAGS) -DTEST_BUILD_DIR='"$(abs_builddir)"' \
	-DTEST_LIBRARY_DIR='"$(abs_builddir)/.libs"' -DTEST_SOURCE_DIR='"$(abs_srcdir)"'
FAKE_MACHINE_LIBS = libfake-machine.la libscratch.la $(TEST_LIBS)
# Without -rpath, libtool would make archives of modules that are not installed.
LINK_FAKE = -module -avoid-version -rpath $(abs_builddir)

check_LTLIBRARIES += fake-driver.la fake-unloadable.la libfake-machine.la libscratch.la
fake_driver_la_SOURCES = tests/fake/driver.c tests/fake/driver.h
fake_driver_la_CPPFLAGS = $(FAKE_CPPFLAGS)
fake_driver_la_LDFLAGS = $(LINK_FAKE)
fake_unloadable_la_SOURCES = tests/fake/unloadable.c
fake_unloadable_la_LDFLAGS = $(LINK_FAKE)
libfake_machine_la_SOURCES = tests/fake/machine.c tests/fake/machine.h
libfake_machine_la_CPPFLAGS = $(FAKE_CPPFLAGS)
libscratch_la_SOURCES = tests/fake/scratch.c tests/fake/scratch.h
libscratch_la_CPPFLAGS = $(FAKE_CPPFLAGS)
