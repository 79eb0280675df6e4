/* The device under test. Programs that use this also link libclatch. */
#pragma once

#include <clatch/clatch.h>
#include <stdbool.h>

#include <check.h>

#define ck_assert_ok(call) ck_assert_msg((call) == CLATCH_OK, "%s: %s", #call, clatch_last_error())

/* Opens a context in strict mode on a selector such as "cpu" or "opencl". Without such a device
 * it calls skip_or_fail, so main should call it before the suite runs. */
clatch_context *test_context_open(const char *selector);

/* Opens one context and one stream on the device that CLATCH_TEST_DEVICE selects ("cpu" by
 * default), unless they are open. */
void test_device_open(void);

/* Runs the suite on that device, in this process, and returns main's exit status. */
int suite_run_on_device(Suite *suite);

/* Once it is open. */
clatch_device *test_device(void);
clatch_stream *test_stream(void);
bool test_device_has_tier(const char *name);

/* Moves the tests to another stream and its device. Give the old one back before the suite ends. */
clatch_stream *test_stream_exchange(clatch_stream *other);
