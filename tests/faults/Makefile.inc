check_LTLIBRARIES += librig.la
librig_la_SOURCES = \
	tests/faults/rig.c tests/faults/rig.h tests/faults/scenarios.c tests/faults/scenarios.h
librig_la_CPPFLAGS = $(FAKE_CPPFLAGS)
RIG_LIBS = librig.la libscratch.la $(TEST_LIBS) libclatch.la

FAULT_TESTS = \
	tests/faults/drivers tests/faults/surroundings tests/faults/misuse/check tests/faults/soak \
	tests/faults/replay tests/faults/targets tests/faults/threads tests/faults/watchdog
check_PROGRAMS += $(FAULT_TESTS) tests/faults/sweeps
TESTS += $(FAULT_TESTS)
SLOW_TESTS += tests/faults/sweeps

tests_faults_sweeps_SOURCES = \
	tests/faults/allocations.c tests/faults/allocations.h tests/faults/test_sweeps.c
tests_faults_sweeps_CPPFLAGS = $(FAKE_CPPFLAGS)
tests_faults_sweeps_LDADD = $(RIG_LIBS)

tests_faults_drivers_SOURCES = tests/faults/test_drivers.c
tests_faults_drivers_CPPFLAGS = $(FAKE_CPPFLAGS)
tests_faults_drivers_LDADD = $(RIG_LIBS)

tests_faults_replay_SOURCES = tests/faults/test_replay.c
tests_faults_replay_CPPFLAGS = $(FAKE_CPPFLAGS)
tests_faults_replay_LDADD = $(RIG_LIBS)

tests_faults_watchdog_SOURCES = tests/faults/test_watchdog.c
tests_faults_watchdog_CPPFLAGS = $(FAKE_CPPFLAGS)
tests_faults_watchdog_LDADD = $(RIG_LIBS)

tests_faults_surroundings_SOURCES = tests/faults/test_surroundings.c
tests_faults_surroundings_CPPFLAGS = $(FAKE_CPPFLAGS)
tests_faults_surroundings_LDADD = $(RIG_LIBS)

tests_faults_targets_SOURCES = tests/faults/test_targets.c
tests_faults_targets_CPPFLAGS = $(FAKE_CPPFLAGS)
tests_faults_targets_LDADD = $(RIG_LIBS)

tests_faults_threads_SOURCES = tests/faults/test_threads.c
tests_faults_threads_CPPFLAGS = $(FAKE_CPPFLAGS)
tests_faults_threads_LDADD = $(RIG_LIBS)

tests_faults_misuse_check_SOURCES = \
	tests/faults/misuse/calls.c tests/faults/misuse/main.c tests/faults/misuse/world.c \
	tests/faults/misuse/world.h
tests_faults_misuse_check_CPPFLAGS = $(FAKE_CPPFLAGS)
tests_faults_misuse_check_LDADD = $(RIG_LIBS)

tests_faults_soak_SOURCES = tests/faults/test_soak.c
tests_faults_soak_CPPFLAGS = $(FAKE_CPPFLAGS)
tests_faults_soak_LDADD = $(RIG_LIBS)

check-soak: all fake-wrapper.la tests/faults/soak
	$(AM_V_at)$(AM_TESTS_ENVIRONMENT) CLATCH_SOAK_OPS=1000000 tests/faults/soak

FAULT_SHELL_TESTS = \
	tests/faults/gave_way.sh tests/faults/installation.sh tests/faults/little_local_memory.sh
TESTS += $(FAULT_SHELL_TESTS)
SLOW_TESTS += tests/faults/other_suites.sh
EXTRA_DIST += $(FAULT_SHELL_TESTS) tests/faults/other_suites.sh
