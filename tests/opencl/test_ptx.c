#include "base/error.h"
#include "base/numbers.h"
#include "opencl/runtime/ptx.h"
#include "opencl/runtime/ptx_chain.h"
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

/* In the form that driver 580 gives. */
static const char kernel[] =
    ".version 9.0\n.target sm_90\n.address_size 64\n"
    ".const .align 2 .b8 grid[4] = {1, 2, 3, 4};\n"
    ".entry look(\n.param .align 8 .b8 look_param_0[64])\n.reqntid 64, 1, 1\n{\n"
    "ld.param.u64 %rd1, [look_param_1+8]; ld.param.u64 %rd2, [look_param_3];\n"
    "mov.u64 %rd3, grid; mov.u64 %rd4, grid_end; mov.u32 %r1, %ctaid.x;\n"
    "{ ld.global.nc.u32 %r2, [%rd2]; }\nret;\n}\n"
    ".metadata_section {\n.metadata 0 {\n\"look\"\n}\n}\n";

START_TEST(links_get_names_of_their_own)
{
    const struct ptx_link links[] = {{kernel, "look", 64, 16, 64, 0x11},
                                     {kernel, "look", 64, 16, 256, 0x21}};
    char *ptx;
    ck_assert_int_eq(ptx_chain(links, 2, 3, &ptx), CLATCH_OK);
    static const char *const in_order[] = {
        ".b8 link0_grid[4] =",
        ".b8 link1_grid[4] =",
        ".b8 chain_param_4[16],",
        "chain_param_7\n)",
        ".reqntid 256,",
        "[chain_param_2+8]; ld.param.u64 %rd2, [chain_param_6];",
        "link0_grid; mov.u64 %rd4, grid_end; mov.u32 %r1, %link_group;",
        "{ ld.global.u32 %r2, [%rd2]; }\nbra link0_end;\n}\nlink0_end:",
        "[chain_param_4+8]; ld.param.u64 %rd2, [chain_param_7];",
        "link1_grid;",
        "barrier.sync 1, 256;"};
    const char *at = ptx;
    for (size_t i = 0; i < COUNT_OF(in_order); i++)
        ck_assert_msg((at = strstr(at, in_order[i])), "%s is missing", in_order[i]);
    ck_assert_ptr_null(strstr(ptx, "metadata"));
    free(ptx);
}
END_TEST

static const char *const unknown_forms[] = {
    "\x7f"
    "ELF",
    ".address_size 64\n.entry a() { ret;",
    ".address_size 64\n.func f() { ret; }\n.entry a() { ret; }",
    ".address_size 64\n.entry a() { ret; }\n.entry b() { ret; }"};

START_TEST(other_binaries_make_no_chain)
{
    char *ptx;
    const struct ptx_link link = {unknown_forms[_i], "a", 8, 8, 32, 0};
    ck_assert_int_eq(ptx_chain(&link, 1, 1, &ptx), CLATCH_ERROR_BUILD);
}
END_TEST

int main(void)
{
    Suite *suite = suite_create("ptx");
    TCase *tests = suite_add_case(suite, "retargeting");
    tcase_add_loop_test(tests, newer_ptx_is_retargeted, 0, COUNT_OF(usable));
    tcase_add_loop_test(tests, older_ptx_is_refused, 0, COUNT_OF(refused));
    tests = suite_add_case(suite, "chains");
    tcase_add_test(tests, links_get_names_of_their_own);
    tcase_add_loop_test(tests, other_binaries_make_no_chain, 0, COUNT_OF(unknown_forms));
    return suite_run(suite);
}
