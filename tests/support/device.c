#include "support/device.h"

#include "support/suite.h"

#include <inttypes.h>
#include <malloc.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static clatch_context *tested_context;
static clatch_stream *stream;
/* The results of a slower kernel say nothing of the one that it stood in for. */
static atomic_bool has_given_way;

static void require(clatch_status status)
{
    if (status == CLATCH_OK)
        return;
    if (status == CLATCH_ERROR_NO_DEVICE)
        skip_or_fail(clatch_last_error());
    printf("FAIL: %s\n", clatch_last_error());
    exit(EXIT_FAILURE);
}

static void print_log(void *user_data, clatch_log_level level, const char *message)
{
    (void)user_data, (void)level;
    printf("log: %s\n", message);
    if (strstr(message, " gave way: "))
        has_given_way = true;
}

static void print_progress(void *user_data, clatch_log_level level, const char *message)
{
    (void)user_data, (void)level;
    printf("progress: %s\n", message);
}

clatch_context *test_context_open(const char *selector)
{
    clatch_context_options options = CLATCH_CONTEXT_OPTIONS_INIT;
    options.device = selector;
    options.strict = 1;
    options.log = print_log;
    options.progress = print_progress;
    /* Work is shared among threads even where the machine has one core. */
    const char *threads = getenv("CLATCH_TEST_THREADS");
    options.cpu_threads = threads ? (int32_t)strtol(threads, NULL, 10) : 3;
    clatch_context *context = NULL;
    require(clatch_context_create(&options, &context));
    return context;
}

void test_device_open(void)
{
    if (stream)
        return;
    /* A crash in a driver must not swallow the reports before it. */
    (void)setvbuf(stdout, NULL, _IOLBF, 0);
    /* Large cases would spend most of their time faulting in the pages that the last one freed. */
    mallopt(M_MMAP_MAX, 0);
    mallopt(M_TRIM_THRESHOLD, INT32_MAX);
    const char *selector = getenv("CLATCH_TEST_DEVICE");
    tested_context = test_context_open(selector && *selector ? selector : "cpu");
    require(clatch_stream_create(clatch_context_default_device(tested_context), &stream));
    const clatch_device_info *info = clatch_device_get_info(test_device());
    printf("Device: %s, %s\n", info->id, info->name);
}

int suite_run_on_device(Suite *suite)
{
    test_device_open();
    const int status = suite_run_in_process(suite);
    printf("Programs: %" PRIu64 " built, %" PRIu64 " loaded\n",
           clatch_device_counter(test_device(), CLATCH_COUNTER_PROGRAMS_BUILT),
           clatch_device_counter(test_device(), CLATCH_COUNTER_PROGRAMS_LOADED));
    clatch_stream_release(stream);
    clatch_context_release(tested_context);
    if (has_given_way)
        puts("FAIL: a kernel gave way to a slower one");
    return has_given_way ? EXIT_FAILURE : status;
}

clatch_device *test_device(void)
{
    return clatch_stream_device(stream);
}

bool test_device_has_tier(const char *name)
{
    for (size_t i = 0; i < clatch_device_tier_count(test_device()); i++) {
        const clatch_tier_info *tier = clatch_device_tier(test_device(), i);
        if (strcmp(tier->name, name) == 0)
            return !tier->off_reason;
    }
    return false;
}

clatch_stream *test_stream(void)
{
    return stream;
}

clatch_stream *test_stream_exchange(clatch_stream *other)
{
    clatch_stream *old = stream;
    stream = other;
    return old;
}
