/* The plugin on a real driver, across processes and loads. This process never starts a driver
 * itself, so each forked test gets a fresh one. */
#include "base/numbers.h"
#include "fake/scratch.h"
#include "opencl/guest.h"
#include "opencl/runtime/device.h"
#include "support/suite.h"

#include <clatch/plugin.h>

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static struct guest_job job = {.device = "opencl", .is_strict = true};

static void setup(void)
{
    scratch_create();
    job.cache_dir = scratch_path("cache");
}

static struct guest_result checked(struct guest_result result)
{
    ck_assert_msg(result.status == CLATCH_OK, "%s", result.message);
    ck_assert(result.is_right && result.ran_on_opencl);
    return result;
}

START_TEST(a_second_process_builds_nothing_from_source)
{
    const struct guest_result cold = checked(guest_run_in_child(job));
    ck_assert_uint_gt(cold.programs_built, 0);
    ck_assert_uint_eq(cold.programs_loaded, 0);
    const struct guest_result warm = checked(guest_run_in_child(job));
    ck_assert_uint_eq(warm.programs_built, 0);
    ck_assert_uint_eq(warm.programs_loaded, cold.programs_built);
}
END_TEST

enum damage {
    EMPTIED,
    CUT,
    BIT_FLIPPED,
    DAMAGE_COUNT,
};

static void damage_entries(enum damage damage)
{
    const char *paths[16];
    const size_t count = scratch_find("cache/programs/*", paths, COUNT_OF(paths));
    ck_assert(count > 0 && count <= COUNT_OF(paths));
    for (size_t i = 0; i < count; i++) {
        size_t size;
        char *bytes = scratch_read(paths[i], &size);
        const size_t sizes[] = {[EMPTIED] = 0, [CUT] = size / 2, [BIT_FLIPPED] = size};
        if (damage == BIT_FLIPPED)
            bytes[100] ^= 4;
        scratch_write(paths[i], bytes, sizes[damage]);
    }
}

START_TEST(damaged_entries_are_rebuilt)
{
    const uint64_t programs = checked(guest_run_in_child(job)).programs_built;
    for (enum damage damage = EMPTIED; damage < DAMAGE_COUNT; damage++) {
        damage_entries(damage);
        const struct guest_result result = checked(guest_run_in_child(job));
        ck_assert_uint_eq(result.programs_built, programs);
        ck_assert_uint_eq(result.programs_loaded, 0);
    }
    ck_assert_uint_eq(checked(guest_run_in_child(job)).programs_built, 0);
}
END_TEST

START_TEST(a_cache_that_cannot_be_written_is_harmless)
{
    scratch_write(job.cache_dir, "", 0);
    ck_assert_uint_gt(checked(guest_run(job)).programs_built, 0);
}
END_TEST

static int next_descriptor(void)
{
    const int descriptor = dup(STDERR_FILENO);
    close(descriptor);
    return descriptor;
}

START_TEST(a_host_loads_and_unloads_a_hundred_times)
{
    checked(guest_run(job));
    const int descriptor = next_descriptor();
    for (int i = 1; i < 100; i++)
        ck_assert_uint_eq(checked(guest_run(job)).programs_built, 0);
    ck_assert_int_eq(next_descriptor(), descriptor);
}
END_TEST

START_TEST(a_host_exits_with_live_tensors)
{
    job.leaks = true;
    checked(guest_run_in_child(job));
    job.device = "cpu";
    ck_assert(guest_run_in_child(job).is_right);
}
END_TEST

static clatch_plugin_entry_fn open_plugin(void)
{
    void *plugin = dlopen(TEST_LIBRARY_DIR "/clatch-opencl.so", RTLD_NOW | RTLD_LOCAL);
    ck_assert_msg(plugin, "%s", dlerror());
    return (clatch_plugin_entry_fn)dlsym(plugin, CLATCH_PLUGIN_ENTRY_NAME);
}

START_TEST(the_entry_point_explains_a_wrong_abi_version)
{
    const char *reason = NULL;
    ck_assert_ptr_null(open_plugin()(CLATCH_PLUGIN_ABI_VERSION + 1, &reason));
    ck_assert_contains(reason, "version");
    ck_assert_ptr_null(open_plugin()(1, &reason));
    ck_assert_contains(reason, "version 1 was asked for; build the host with the headers");
    ck_assert_ptr_null(open_plugin()(0, NULL));
}
END_TEST

START_TEST(the_plugin_by_itself_explains_a_missing_driver)
{
    const clatch_backend *table = open_plugin()(CLATCH_PLUGIN_ABI_VERSION, NULL);
    clatch_backend_instance *instance = NULL;
    setenv("CLATCH_OPENCL_LIBRARY", "libabsent.so", 1);
    ck_assert_int_eq(
        table->open(&(clatch_backend_config){.size = sizeof(clatch_backend_config)}, &instance),
        CLATCH_ERROR_NO_DEVICE);
    ck_assert_contains(table->last_error(), "libabsent.so");
}
END_TEST

#define ck_assert_table(call) ck_assert_msg(table->call == CLATCH_OK, "%s", table->last_error())

static const clatch_backend *table;
static clatch_backend_instance *instance;
static clatch_backend_device *device;
static clatch_queue *queue;
static clatch_memory *memory;

/* A task that adds three elements. The output and the two inputs each have room for four. */
static clatch_task open_sum(clatch_dtype dtype, const void *values, size_t bytes)
{
    table = open_plugin()(CLATCH_PLUGIN_ABI_VERSION, NULL);
    const clatch_backend_config config = {.size = sizeof config};
    ck_assert_table(open(&config, &instance));
    device = table->device(instance, 0);
    ck_assert_str_eq(table->device_info(device)->backend, "opencl");
    ck_assert_table(queue_create(device, &queue));
    ck_assert_table(memory_create(device, bytes, &memory));
    ck_assert_table(write(queue, memory, 0, values, bytes));
    clatch_task task = {.kind = CLATCH_TASK_MAP, .batch_rank = 1, .operand_count = 3};
    task.params.map =
        (clatch_map_params){.step_count = 1, .steps = {{CLATCH_OP_ADD, 1, 2, 1, dtype}}};
    for (int i = 0; i < 3; i++)
        task.operands[i] = (clatch_operand){memory, (int64_t)bytes / 3 * i, dtype, 1, {3}, {1}};
    return task;
}

static void close_expecting(const void *expected, size_t bytes)
{
    void *values = malloc(bytes);
    ck_assert_table(read(queue, memory, 0, values, bytes));
    ck_assert_int_eq(memcmp(values, expected, bytes), 0);
    free(values);
    table->memory_release(device, memory);
    table->queue_release(queue);
    table->close(instance);
}

START_TEST(a_host_runs_a_task_through_the_table)
{
    const float values[] = {-1, -1, -1, -1, 1, 2, 3, 0, 10, 20, 30, 0};
    const clatch_task task = open_sum(CLATCH_F32, values, sizeof values);
    ck_assert_table(run(queue, &task));
    ck_assert_ptr_null(dlopen("libclatch.so.0", RTLD_LAZY | RTLD_NOLOAD));
    close_expecting((float[]){11, 22, 33, -1, 1, 2, 3, 0, 10, 20, 30, 0}, sizeof values);
}
END_TEST

/* The core answers that status by running the task on the CPU. */
START_TEST(a_device_without_f64_moves_it_but_refuses_arithmetic)
{
    const double values[] = {-1, -1, -1, -1, 1, 2, 3, 0, 10, 20, 30, 0};
    clatch_task task = open_sum(CLATCH_F64, values, sizeof values);
    device->has_f64 = false;
    ck_assert_int_eq(table->run(queue, &task), CLATCH_ERROR_UNSUPPORTED);
    ck_assert_contains(table->last_error(), "f64");
    clatch_task on_integers = task;
    for (int i = 0; i < 3; i++)
        on_integers.operands[i].dtype = CLATCH_I64;
    ck_assert_int_eq(table->run(queue, &on_integers), CLATCH_ERROR_UNSUPPORTED);
    task.kind = CLATCH_TASK_COPY;
    task.operand_count = 2;
    ck_assert_table(run(queue, &task));
    close_expecting((double[]){1, 2, 3, -1, 1, 2, 3, 0, 10, 20, 30, 0}, sizeof values);
}
END_TEST

int main(void)
{
    const struct guest_result probe = guest_run_in_child(job);
    if (probe.status == CLATCH_ERROR_NO_DEVICE)
        skip_or_fail(probe.message);
    Suite *suite = suite_create("plugin");
    TCase *tests = suite_add_case(suite, "plugin");
    tcase_add_checked_fixture(tests, setup, scratch_remove);
    tcase_add_test(tests, a_second_process_builds_nothing_from_source);
    tcase_add_test(tests, damaged_entries_are_rebuilt);
    tcase_add_test(tests, a_cache_that_cannot_be_written_is_harmless);
    tcase_add_test(tests, a_host_loads_and_unloads_a_hundred_times);
    tcase_add_test(tests, a_host_exits_with_live_tensors);
    tcase_add_test(tests, the_entry_point_explains_a_wrong_abi_version);
    tcase_add_test(tests, the_plugin_by_itself_explains_a_missing_driver);
    tcase_add_test(tests, a_host_runs_a_task_through_the_table);
    tcase_add_test(tests, a_device_without_f64_moves_it_but_refuses_arithmetic);
    return suite_run(suite);
}
