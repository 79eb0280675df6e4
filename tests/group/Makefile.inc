check_PROGRAMS += tests/group/check-group
tests_group_check_group_SOURCES = \
	tests/group/copies.c tests/group/main.c tests/group/refusals.c tests/group/shares.c \
	tests/group/splits.c tests/group/spy.c tests/group/spy.h tests/group/teams.c \
	tests/group/teams.h tests/ops/reference_dots.c tests/ops/reference_elements.c \
	tests/ops/reference_images.c tests/ops/reference_products.c tests/ops/reference_rows.c \
	$(OPS_FUNCTIONS)
tests_group_check_group_CPPFLAGS = $(TEST_CPPFLAGS)
tests_group_check_group_LDADD = $(TEST_LIBS) libclatch.la

# Each run passes, fails or is skipped by itself.
GROUP_RUNS = tests/group/cpu tests/group/sub-devices tests/group/devices
TESTS += $(GROUP_RUNS) tests/group/test_example.sh
CLEANFILES += $(GROUP_RUNS)
EXTRA_DIST += tests/group/test_example.sh

$(GROUP_RUNS): | tests/group/check-group
	$(AM_V_at)printf '#!/bin/sh\nexec "$${0%%/*}/check-group" "$${0##*/}"\n' >$@ && chmod +x $@

# Oclgrind is the second platform, and too slow for `make check`.
check-platforms: all tests/group/check-group
	$(AM_V_at)$(AM_TESTS_ENVIRONMENT) tests/group/check-group platforms
