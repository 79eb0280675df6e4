#include "base/error.h"
#include "base/numbers.h"
#include "opencl/runtime/ptx.h"
#include "support/suite.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static clatch_status retarget(const char *version, char **retargeted)
{
    char ptx[256];
    snprintf(ptx, sizeof ptx, "// NVVM 7.0.1\n%s\n.target sm_90\n.reqntid 384\n/*sm90a x; sm90a*/",
             version);
    return ptx_retarget_to_sm90a(ptx, retargeted);
}

static const char *const usable[] = {".version 8.5", ".version 8.10", ".version\t9.0"};

START_TEST(newer_ptx_is_retargeted)
{
    char *ptx;
    ck_assert_int_eq(retarget(usable[_i], &ptx), CLATCH_OK);
    ck_assert_str_eq(strstr(ptx, ".target"), ".target sm_90a\n.minnctapersm 1\n.reqntid 384\n x; ");
    free(ptx);
}
END_TEST

static const struct {
    const char *version, *reason;
} refused[] = {
    {".version 8.4", "writes PTX 8.4, and 8.5 is needed: update the driver"},
    {".version 7.8", "writes PTX 7.8"},
    {"", "not PTX"},
};

START_TEST(older_ptx_is_refused)
{
    char *ptx;
    ck_assert_int_eq(retarget(refused[_i].version, &ptx), CLATCH_ERROR_BUILD);
    ck_assert_ptr_nonnull(strstr(error_message(), refused[_i].reason));
}
END_TEST

int main(void)
{
    Suite *suite = suite_create("ptx");
    TCase *tests = suite_add_case(suite, "retargeting");
    tcase_add_loop_test(tests, newer_ptx_is_retargeted, 0, COUNT_OF(usable));
    tcase_add_loop_test(tests, older_ptx_is_refused, 0, COUNT_OF(refused));
    return suite_run(suite);
}
