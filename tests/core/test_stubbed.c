/* Tests what the core asks of a backend, and what it does when a backend misbehaves. */
#include "core/groups.h"

static void open_stub(void)
{
    fixture_open("auto", false);
}

TCase *add_stub_case(Suite *suite, const char *name)
{
    TCase *test_case = suite_add_case(suite, name);
    tcase_add_checked_fixture(test_case, open_stub, fixture_close);
    return test_case;
}

int main(void)
{
    Suite *suite = suite_create("stubbed core");
    add_selection_tests(suite);
    add_pool_tests(suite);
    add_task_tests(suite);
    add_fallback_tests(suite);
    add_arena_tests(suite);
    add_narrowing_tests(suite);
    return suite_run(suite);
}
