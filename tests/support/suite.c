#include "support/suite.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    EXIT_SKIPPED = 77
};

TCase *suite_add_case(Suite *suite, const char *name)
{
    TCase *test_case = tcase_create(name);
    tcase_set_timeout(test_case, 0);
    suite_add_tcase(suite, test_case);
    return test_case;
}

static int run(Suite *suite, enum fork_status fork_status)
{
    SRunner *runner = srunner_create(suite);
    srunner_set_fork_status(runner, fork_status);
    srunner_run_all(runner, CK_ENV);
    const bool passed = srunner_ntests_run(runner) > 0 && srunner_ntests_failed(runner) == 0;
    srunner_free(runner);
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}

int suite_run(Suite *suite)
{
    return run(suite, CK_FORK_GETENV);
}

int suite_run_in_process(Suite *suite)
{
    return run(suite, CK_NOFORK);
}

void skip_or_fail(const char *reason)
{
    const char *ci = getenv("CI");
    const bool required = ci && strcmp(ci, "true") == 0;
    printf("%s: %s\n", required ? "FAIL, because CI=true" : "SKIP", reason);
    exit(required ? EXIT_FAILURE : EXIT_SKIPPED);
}
