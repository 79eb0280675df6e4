/* The named cases of `check` and `bench`, and the choice among them. */
#pragma once

#include "cli/job.h"
#include "cli/target.h"

/* What limits a benchmark's speed, and so which ceiling it is compared with. */
enum bound {
    BOUND_MEMORY,
    BOUND_LAUNCH,
    BOUND_F32,
    BOUND_F16,
    BOUND_BF16,
    BOUND_COUNT,
};

struct suite_case {
    /* Three words, "op.type.variant". */
    const char *name;
    struct workload workload;
    enum bound bound;
    /* The fastest of these cases sets the ceiling of its bound. */
    bool sets_ceiling;
    bool picked;
    struct verdict verdict;
    struct timing timing;
};

struct suite {
    const struct request *request;
    struct suite_case *cases;
    size_t count, failure_count;
    struct target target, reference;
};

void add_check_cases(struct suite *suite);
void add_bench_cases(struct suite *suite, enum bench_size size);

/* For an open suite. They return how many cases the device cannot run, and the size chosen. */
size_t run_check_cases(struct suite *suite);
enum bench_size run_bench_cases(struct suite *suite);

/* The keys of each command, into the open object. */
void write_check_results(const struct suite *suite, size_t skipped);
void write_bench_results(const struct suite *suite, enum bench_size size);

const char *case_name(const char *op, clatch_dtype dtype, const char *variant);

/* It is picked if the request says so. The case stays where it is until the next is added. */
struct suite_case *suite_add(struct suite *suite, const char *name, struct workload workload);

/* Ends the program if one of the request's patterns picks no case of these suites. */
void require_matches(const struct suite *suites, size_t count);

/* Opens the devices, or gives up. */
void suite_open(struct suite *suite);

/* Runs and judges the picked cases, and drops the others. */
void suite_run(struct suite *suite, bool timed);

/* Both free the suite. */
enum exit_code suite_list(struct suite *suite);
enum exit_code suite_close(struct suite *suite);

/* Such as "37x1031". */
const char *case_sizes(const struct suite_case *item);

/* Begins a case's object with its name, sizes and verdict. */
void case_begin_object(const struct suite_case *item);

void suite_print_failures(const struct suite *suite);
void suite_write_summary(const struct suite *suite);
