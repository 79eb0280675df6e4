/* The named cases of `check` and `bench`, and the choice among them. */
#ifndef CLATCH_CLI_SUITE_H
#define CLATCH_CLI_SUITE_H

#include "cli/table.h"
#include "cli/timing.h"
#include "cli/verdict.h"

/* What limits a benchmark's speed, and so which ceiling it is compared with. */
enum bound {
    BOUND_LAUNCH,
    BOUND_MEMORY,
    BOUND_F32,
    BOUND_F16,
    BOUND_BF16,
    BOUND_COUNT,
};

struct suite_case {
    /* Three words, "op.type.variant". */
    char *name;
    struct workload workload;
    enum bound bound;
    /* The fastest of these cases sets the ceiling of its bound. */
    bool sets_ceiling;
    bool picked;
    struct verdict verdict;
    struct timing timing;
};

struct suite {
    struct suite_case *cases;
    size_t count;
};

struct suite check_suite(void);
struct suite bench_suite(enum bench_size size);

/* The case stays where it is until the next is added. */
struct suite_case *suite_add(struct suite *suite, const char *op, clatch_dtype dtype,
                             const char *variant, struct workload workload);

/* Marks the cases that the request picks. Returns false, after saying so, if a pattern has none. */
bool suite_pick(struct suite *suite, const struct request *request);
void suite_drop_unpicked(struct suite *suite);

/* Begins a case's row or object with its name and sizes. */
void case_begin_row(struct table *table, const struct suite_case *item);
void case_begin_object(struct json *json, const struct suite_case *item);

size_t suite_failure_count(const struct suite *suite);
void suite_print_failures(const struct suite *suite);
void suite_write_summary(struct json *json, const struct suite *suite,
                         const struct request *request, const struct target *target);

/* The part of a run that differs between `check` and `bench`. */
typedef void suite_runner(struct suite *suite, const struct request *request,
                          const struct target *target, const struct target *reference);

/* Picks cases, then lists them, or opens the devices and runs them. Frees the suite. */
enum exit_code suite_run(struct suite suite, const struct request *request, suite_runner *runner);

void suite_free(struct suite *suite);

#endif
