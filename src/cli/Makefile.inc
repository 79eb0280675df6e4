bin_PROGRAMS += clatch
clatch_SOURCES = \
	src/cli/bench.c src/cli/bench_suite.c src/cli/check.c src/cli/check_suite.c src/cli/cli.h \
	src/cli/info.c src/cli/job.c src/cli/job.h src/cli/json.c src/cli/json.h src/cli/main.c \
	src/cli/operand.c src/cli/operand.h src/cli/progress.c src/cli/progress.h \
	src/cli/suite.c src/cli/suite.h src/cli/table.c src/cli/table.h \
	src/cli/target.c src/cli/target.h src/cli/text.c src/cli/text.h \
	src/cli/timing.c src/cli/timing.h src/cli/tune.c src/cli/verdict.c src/cli/verdict.h \
	src/cli/workload.c src/cli/workload.h src/cli/workloads/elements.c src/cli/workloads/graphs.c \
	src/cli/workloads/images.c src/cli/workloads/parts.h src/cli/workloads/products.c \
	src/cli/workloads/rows.c src/cli/workloads/sums.c
clatch_LDADD = libclatch.la
clatch_LDFLAGS = -Wl,-rpath,'$$ORIGIN/$(call path_between,$(bindir),$(libdir))'
dist_man1_MANS = src/cli/clatch.1
