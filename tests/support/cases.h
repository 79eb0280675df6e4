/* A case makes tensors, lets a reference say what should happen, and runs an op twice. A failing
 * case reports itself and the test goes on; the test fails at its end.
 *
 *     if (!case_begin(count, "add of %d", count))
 *         return;
 *     struct test_tensor *x = case_input("x", form, shape, 1), *out = case_output(...);
 *     ... tensor_expect(out, i, ...) ...
 *     CASE_RUN(clatch_binary(test_stream(), CLATCH_OP_ADD, out->view, x->view, x->view));
 */
#pragma once

#include "support/device.h"
#include "support/tensors.h"

/* Adds a test that is made of cases, under its own name for CK_RUN_CASE. */
#define ADD_TEST(suite, test) tcase_add_test(suite_add_checked_case((suite), #test), (test))
TCase *suite_add_checked_case(Suite *suite, const char *name);

/* Whether CLATCH_TEST_LARGE=1 asks for the big cases too. */
bool cases_include_large(void);

/* Whether to try every op on every type: CLATCH_TEST_SWEEP, or by default only on the CPU, where
 * that compiles nothing. */
bool cases_sweep(void);

/* How many cases of random types, layouts and sizes a test adds: CLATCH_TEST_RANDOM, or by default
 * many on the CPU and none where each would compile a kernel. */
int cases_random_count(void);

/* False if the case is left out: by CLATCH_TEST_MAX_WORK, which is held against `work`, a rough
 * count of operations, or by CLATCH_TEST_MATCH, which its title must contain. */
__attribute__((format(printf, 2, 3))) bool case_begin(int64_t work, const char *title, ...);

/* Seeded by the title. */
struct random *case_random(void);

/* Tensors that last until the case ends: poisoned, random from -limit to limit as far
 * as their type goes, holding the given
 * values, or a temporary of the graph being recorded. A form with no type gives NULL. */
struct test_tensor *case_output(const char *name, struct form form, struct shape shape);
struct test_tensor *case_input(const char *name, struct form form, struct shape shape,
                               double limit);
struct test_tensor *case_values(const char *name, clatch_dtype dtype, struct shape shape,
                                const double *values);
struct test_tensor *case_temporary(const char *name, clatch_dtype dtype, struct shape shape);

/* Runs the call, checks every tensor, runs it again for the same bits, and ends the case. */
#define CASE_RUN(call)      \
    while (case_next_run()) \
    case_check(call)
bool case_next_run(void);
void case_check(clatch_status status);

__attribute__((format(printf, 1, 2))) void case_fail(const char *reason, ...);
