# The command, with a few of the library's functions replaced by ones that misbehave on demand.
check_PROGRAMS += clatch-mocked
clatch_mocked_SOURCES = $(clatch_SOURCES) tests/cli/mock.c
clatch_mocked_LDADD = $(clatch_LDADD)

CLI_TESTS = \
	tests/cli/test_usage.sh tests/cli/test_info.sh tests/cli/test_check.sh \
	tests/cli/test_bench.sh tests/cli/test_tune.sh tests/cli/test_example.sh \
	tests/cli/test_opencl.sh tests/cli/test_trace.sh tests/cli/test_run.sh \
	tests/cli/test_report.sh
TESTS += $(CLI_TESTS)
EXTRA_DIST += $(CLI_TESTS) tests/cli/common.sh
