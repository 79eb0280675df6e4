#include "fixture.h"

#include <stdlib.h>
#include <string.h>

ggml_backend_dev_t device;
ggml_backend_t backend, cpu;
struct ggml_context *context;
ggml_backend_buffer_t buffer;
int recordings, errors;

static void read_log(enum ggml_log_level level, const char *text, void *user_data)
{
    (void)user_data;
    recordings += strstr(text, "clatch: recorded") != NULL;
    errors += level == GGML_LOG_LEVEL_ERROR && strstr(text, "clatch: ") != NULL;
}

struct ggml_context *new_context(void)
{
    return ggml_init((struct ggml_init_params){.mem_size = 1 << 22, .no_alloc = true});
}

static void add_one(struct ggml_tensor *out, const struct ggml_tensor *x, int thread,
                    int thread_count, void *user_data)
{
    (void)user_data;
    for (int64_t index = thread; index < ggml_nelements(x); index += thread_count)
        ((float *)out->data)[index] = ((const float *)x->data)[index] + 1;
}

struct ggml_tensor *add_one_on_cpu(struct ggml_context *nodes, struct ggml_tensor *x, bool in_place)
{
    return (in_place ? ggml_map_custom1_inplace : ggml_map_custom1)(nodes, x, add_one, 1, NULL);
}

static void set_up(void)
{
    ggml_log_set(read_log, NULL);
    ggml_backend_reg_t registry = ggml_backend_load(getenv("GGML_BACKEND_PATH"));
    ck_assert_ptr_nonnull(registry);
    device = ggml_backend_reg_dev_get(registry, 0);
    backend = ggml_backend_dev_init(device, NULL);
    /* A packaged host has it linked in. Otherwise it is beside the other libraries. */
    if (!ggml_backend_dev_by_type(GGML_BACKEND_DEVICE_TYPE_CPU))
        ggml_backend_load("libggml-cpu.so");
    cpu = ggml_backend_init_by_type(GGML_BACKEND_DEVICE_TYPE_CPU, NULL);
    ck_assert_ptr_nonnull(cpu);
    context = new_context();
    buffer = NULL;
    recordings = errors = 0;
}

static void tear_down(void)
{
    ggml_backend_buffer_free(buffer);
    ggml_free(context);
    ggml_backend_free(cpu);
    ggml_backend_free(backend);
}

TCase *new_case(const char *name)
{
    TCase *cases = tcase_create(name);
    tcase_add_checked_fixture(cases, set_up, tear_down);
    tcase_set_timeout(cases, 0);
    return cases;
}

int main(void)
{
    Suite *suite = suite_create("ggml adapter");
    suite_add_tcase(suite, host_tests());
    suite_add_tcase(suite, graph_tests());
    suite_add_tcase(suite, node_tests());
    suite_add_tcase(suite, placement_tests());
    suite_add_tcase(suite, transfer_tests());
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    const int failures = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failures == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
