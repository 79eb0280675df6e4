/* Hosts that the adapter does not fit. The program stands in for two of ggml's functions, and drops
 * the log as some hosts do. The adapter looks only once, so each test needs a process of its own.
 */
#include "fixture.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define EXPORTED __attribute__((visibility("default")))

static const struct host {
    const char *version;
    /* Slots that its buffer types have beyond those of any real host. */
    bool has_longer_tables;
    bool gets_device;
    const char *message;
} hosts[] = {
    {NULL, false, false, "ggml of unknown version"},
    {"", false, false, "use an unmodified llama.cpp"},
    {"0.10.9", false, false, "ggml 0.10.9, and this adapter serves ggml 0.11 to 1.x; update llama"},
    {"2.0.0", false, false, "ggml 2.0.0, and this adapter serves ggml 0.11 to 1.x; update Clatch"},
    {"1.7.0", true, false, "its buffer types in a way that this adapter does not know; update"},
    {"1.7.0", false, true, "tested up to 1.0; if it gets no Clatch device or misbehaves, update"},
    {"0.25.1-dev", false, true, NULL},
};

static const struct host *pretended;

EXPORTED const char *ggml_version(void)
{
    __typeof__(ggml_version) *real = dlsym(RTLD_NEXT, "ggml_version");
    return pretended ? pretended->version : real();
}

EXPORTED ggml_backend_dev_t ggml_backend_buft_get_device(ggml_backend_buffer_type_t type)
{
    __typeof__(ggml_backend_buft_get_device) *real =
        dlsym(RTLD_NEXT, "ggml_backend_buft_get_device");
    const int more_slots = pretended && pretended->has_longer_tables ? 3 : 0;
    return real((ggml_backend_buffer_type_t)((void **)type + more_slots));
}

static void drop_log(enum ggml_log_level level, const char *text, void *user_data)
{
    (void)level, (void)text, (void)user_data;
}

START_TEST(a_host_that_does_not_fit_is_told_what_to_do)
{
    pretended = &hosts[_i];
    FILE *capture = tmpfile();
    ck_assert_int_eq(dup2(fileno(capture), STDERR_FILENO), STDERR_FILENO);
    ggml_log_set(drop_log, NULL);
    ck_assert_int_eq(ggml_backend_load(getenv("GGML_BACKEND_PATH")) != NULL,
                     pretended->gets_device);

    char text[1024] = "";
    ck_assert_int_ge(pread(fileno(capture), text, sizeof text - 1, 0), 0);
    ck_assert_int_eq(fclose(capture), 0);
    if (pretended->message)
        ck_assert_msg(strstr(text, pretended->message), "it said: %s", text);
    else
        ck_assert_ptr_null(strstr(text, "clatch: "));
}
END_TEST

TCase *host_tests(void)
{
    TCase *cases = tcase_create("hosts");
    tcase_set_timeout(cases, 0);
    tcase_add_loop_test(cases, a_host_that_does_not_fit_is_told_what_to_do, 0,
                        sizeof hosts / sizeof *hosts);
    return cases;
}
