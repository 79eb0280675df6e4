/* Running Check suites, and the rule for what a machine lacks. Needs no Clatch library. */
#pragma once

#include <check.h>

/* Adds a test case with no time limit, since a cold driver compiles for as long as it likes. */
TCase *suite_add_case(Suite *suite, const char *name);

/* Both run and free the suite and return main's exit status; running no test is a failure. The
 * first forks for each test. The second does not, as drivers cannot be used across a fork. */
int suite_run(Suite *suite);
int suite_run_in_process(Suite *suite);

/* Ends the program as skipped, or as failed when CI=true. Call it before the suite runs. */
_Noreturn void skip_or_fail(const char *reason);
