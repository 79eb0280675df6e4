include tests/fake/Makefile.inc

LOADER_TESTS = tests/loader/api tests/loader/search tests/loader/probe tests/loader/real-driver
check_PROGRAMS += $(LOADER_TESTS)
TESTS += $(LOADER_TESTS)

tests_loader_api_SOURCES = tests/loader/test_api.c
tests_loader_api_CPPFLAGS = $(FAKE_CPPFLAGS)
tests_loader_api_LDADD = $(FAKE_MACHINE_LIBS) libclatch-loader.la

tests_loader_search_SOURCES = tests/loader/outcome.c tests/loader/outcome.h tests/loader/test_search.c
tests_loader_search_CPPFLAGS = $(FAKE_CPPFLAGS)
tests_loader_search_LDADD = $(FAKE_MACHINE_LIBS) libclatch-loader.la

tests_loader_probe_SOURCES = tests/loader/outcome.c tests/loader/test_probe.c
tests_loader_probe_CPPFLAGS = $(FAKE_CPPFLAGS)
tests_loader_probe_LDADD = $(FAKE_MACHINE_LIBS) libclatch-loader.la

tests_loader_real_driver_SOURCES = tests/loader/test_real_driver.c
tests_loader_real_driver_CPPFLAGS = $(TEST_CPPFLAGS)
tests_loader_real_driver_LDADD = $(TEST_LIBS) libclatch-loader.la
