/* Tests what the core asks of a backend, and what it does when a backend misbehaves. */
#include "core/groups.h"

int main(void)
{
    Suite *suite = suite_create("stubbed core");
    add_selection_tests(suite);
    add_pool_tests(suite);
    add_task_tests(suite);
    add_fallback_tests(suite);
    add_arena_tests(suite);
    return suite_run(suite);
}
