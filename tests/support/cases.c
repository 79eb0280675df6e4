#include "support/cases.h"

#include "support/matching.h"
#include "support/suite.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_TENSORS = 16,
    CPU_RANDOM_CASES = 150,
};

static struct {
    char title[256];
    struct random random;
    struct test_tensor tensors[MAX_TENSORS];
    int tensor_count, runs;
    bool failed;
    /* The first wrong element, or -1, and the size of its tensor. */
    int64_t wrong, wrong_among;
} current;

static int case_count, failure_count;

static int64_t setting(const char *name, int64_t otherwise)
{
    const char *text = getenv(name);
    return text && *text ? strtoll(text, NULL, 10) : otherwise;
}

static void forget_tensors(void)
{
    while (current.tensor_count)
        tensor_free(&current.tensors[--current.tensor_count]);
}

static void start_test(void)
{
    case_count = failure_count = 0;
}

static void finish_test(void)
{
    ck_assert_msg(failure_count == 0, "%d of %d cases failed", failure_count, case_count);
}

TCase *suite_add_checked_case(Suite *suite, const char *name)
{
    TCase *test_case = suite_add_case(suite, name);
    tcase_add_checked_fixture(test_case, start_test, finish_test);
    return test_case;
}

bool cases_include_large(void)
{
    return setting("CLATCH_TEST_LARGE", 0) != 0;
}

static bool on_cpu(void)
{
    return strcmp(clatch_device_get_info(test_device())->backend, "cpu") == 0;
}

bool cases_sweep(void)
{
    return setting("CLATCH_TEST_SWEEP", on_cpu()) != 0;
}

int cases_random_count(void)
{
    return (int)setting("CLATCH_TEST_RANDOM", on_cpu() ? CPU_RANDOM_CASES : 0);
}

bool case_begin(int64_t work, const char *title, ...)
{
    /* A failed assertion leaves its case unfinished. */
    forget_tensors();
    va_list arguments;
    va_start(arguments, title);
    (void)vsnprintf(current.title, sizeof current.title, title, arguments);
    va_end(arguments);
    const char *match = getenv("CLATCH_TEST_MATCH");
    if (work > setting("CLATCH_TEST_MAX_WORK", INT64_MAX) ||
        (match && !strstr(current.title, match)))
        return false;
    if (match)
        printf("%s\n", current.title);
    current.random.state = 0;
    for (const char *letter = current.title; *letter; letter++)
        current.random.state = random_bits(&current.random) + (unsigned char)*letter;
    current.runs = 0;
    current.failed = false;
    current.wrong = -1;
    case_count++;
    return true;
}

struct random *case_random(void)
{
    return &current.random;
}

static struct test_tensor *next_tensor(void)
{
    ck_assert_int_lt(current.tensor_count, MAX_TENSORS);
    return &current.tensors[current.tensor_count++];
}

struct test_tensor *case_output(const char *name, struct form form, struct shape shape)
{
    if (!form.dtype)
        return NULL;
    struct test_tensor *tensor = next_tensor();
    tensor_init(tensor, name, form, shape, current.tensor_count);
    return tensor;
}

struct test_tensor *case_input(const char *name, struct form form, struct shape shape, double limit)
{
    struct test_tensor *tensor = case_output(name, form, shape);
    if (tensor)
        tensor_randomise(tensor, &current.random, limit);
    return tensor;
}

struct test_tensor *case_values(const char *name, clatch_dtype dtype, struct shape shape,
                                const double *values)
{
    struct test_tensor *tensor = case_output(name, (struct form){dtype, DENSE}, shape);
    for (int64_t i = 0; tensor && i < tensor->count; i++)
        tensor_set(tensor, i, values[i]);
    return tensor;
}

struct test_tensor *case_temporary(const char *name, clatch_dtype dtype, struct shape shape)
{
    struct test_tensor *tensor = next_tensor();
    tensor_init_temporary(tensor, name, dtype, shape);
    return tensor;
}

static void end_case(void)
{
    if (current.failed) {
        failure_count++;
        printf("FAILED: %s\n", current.title);
        for (int i = 0; i < current.tensor_count; i++)
            tensor_print(&current.tensors[i],
                         current.tensors[i].count == current.wrong_among ? current.wrong : -1);
    }
    forget_tensors();
}

bool case_next_run(void)
{
    if (current.runs == 2 || (current.runs == 1 && current.failed)) {
        end_case();
        return false;
    }
    for (int i = 0; i < current.tensor_count; i++)
        if (current.tensors[i].memory)
            tensor_upload(&current.tensors[i]);
    current.runs++;
    return true;
}

void case_check(clatch_status status)
{
    if (status != CLATCH_OK) {
        case_fail("%s", clatch_last_error());
        return;
    }
    for (int i = 0; i < current.tensor_count; i++) {
        struct test_tensor *tensor = &current.tensors[i];
        if (!tensor->memory || (current.runs == 1 ? tensor_matches_model(tensor, &current.wrong)
                                                  : tensor_matches_first_run(tensor)))
            continue;
        current.failed = true;
        current.wrong_among = tensor->count;
    }
}

void case_fail(const char *reason, ...)
{
    va_list arguments;
    va_start(arguments, reason);
    printf("  ");
    vprintf(reason, arguments);
    printf("\n");
    va_end(arguments);
    current.failed = true;
}
