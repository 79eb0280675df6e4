/* The SPIR-V reader, on modules that are put together here. */
#include "hosts/mlir/spirv.h"
#include "support/random.h"
#include "support/suite.h"

#include <stdlib.h>
#include <string.h>

#define COUNT(...) (sizeof((uint32_t[]){__VA_ARGS__}) / sizeof(uint32_t))
#define OP(opcode, ...) ((COUNT(__VA_ARGS__) + 1) << 16 | (opcode)), __VA_ARGS__
#define PARAMETER(type) OP(55, type, UNUSED)
#define FUNCTION(id) OP(54, UNUSED, id, 0, UNUSED)
#define FUNCTION_END (1 << 16 | 56)

/* clang-format off */
enum {
    UNUSED = 1, BOOL, I8, F16, I32, I64, F64, I32X3, F64X16, THREE, MANY, ARRAY, HUGE_ARRAY, PADDED,
    PACKED, GROUP, PACKED_BY_GROUP, NESTED, BY_VALUE, GLOBAL, CONSTANT, LOCAL, FORWARD, LINKED,
    SAMPLER, HELPER, KERNEL, EMPTY_KERNEL, ID_BOUND
};

static const uint32_t module[] = {
    0x07230203, 0x10000, 0, ID_BOUND, 0,
    OP(14, 2, 2),
    OP(15, 6, KERNEL, 'a' | 'b' << 8 | 'c' << 16 | 'd' << 24, 0),
    OP(15, 6, EMPTY_KERNEL, 'e'),
    OP(71, PACKED, 10),
    OP(71, GROUP, 10),
    OP(74, GROUP, PACKED_BY_GROUP),
    OP(20, BOOL), OP(21, I8, 8, 0), OP(22, F16, 16), OP(21, I32, 32, 0), OP(21, I64, 64, 0),
    OP(22, F64, 64), OP(23, I32X3, I32, 3), OP(23, F64X16, F64, 16),
    OP(43, I32, THREE, 3), OP(43, I64, MANY, 3, 1),
    OP(28, ARRAY, F16, THREE), OP(28, HUGE_ARRAY, I8, MANY),
    OP(30, PADDED, I8, F64, I8), OP(30, PACKED, I8, F64, I8), OP(30, PACKED_BY_GROUP, I8, I32),
    OP(30, NESTED, I8, ARRAY, PADDED, I32X3),
    OP(32, BY_VALUE, 7, NESTED), OP(32, GLOBAL, 5, I8), OP(32, CONSTANT, 0, I8),
    OP(32, LOCAL, 4, I8),
    OP(39, FORWARD, 5), OP(30, LINKED, I8, FORWARD), OP(32, FORWARD, 5, LINKED),
    OP(26, SAMPLER),
    FUNCTION(HELPER), PARAMETER(I64), FUNCTION_END,
    FUNCTION(KERNEL),
    PARAMETER(BOOL), PARAMETER(I8), PARAMETER(F16), PARAMETER(I32), PARAMETER(F64),
    PARAMETER(I32X3), PARAMETER(F64X16), PARAMETER(ARRAY), PARAMETER(PADDED), PARAMETER(PACKED),
    PARAMETER(PACKED_BY_GROUP), PARAMETER(BY_VALUE), PARAMETER(LINKED),
    PARAMETER(GLOBAL), PARAMETER(CONSTANT), PARAMETER(LOCAL),
    PARAMETER(SAMPLER), PARAMETER(HUGE_ARRAY),
    FUNCTION_END,
    FUNCTION(EMPTY_KERNEL), FUNCTION_END,
};
/* clang-format on */

enum {
    WORD_COUNT = sizeof module / sizeof *module
};

static void expect_refusal(const void *code, size_t bytes, const char *words)
{
    struct spirv spirv;
    const char *refusal = spirv_read(code, bytes, &spirv);
    ck_assert_msg(refusal && strstr(refusal, words), "%zu bytes: %s", bytes, refusal);
    ck_assert_ptr_null(spirv.words);
}

START_TEST(parameters_have_opencl_sizes)
{
    static const uint32_t value_bytes[] = {1, 1, 2, 4, 8, 16, 128, 6, 24, 10, 5, 48, 16};
    static const enum parameter_kind others[] = {PARAMETER_GLOBAL, PARAMETER_GLOBAL,
                                                 PARAMETER_LOCAL, PARAMETER_UNSUPPORTED,
                                                 PARAMETER_UNSUPPORTED};
    /* A host's constant need not be aligned. */
    char unaligned[sizeof module + 1];
    memcpy(unaligned + 1, module, sizeof module);
    struct spirv spirv;
    ck_assert_pstr_eq(spirv_read(unaligned + 1, sizeof module, &spirv), NULL);
    memset(unaligned, 0, sizeof unaligned);

    ck_assert_uint_eq(spirv.kernel_count, 2);
    ck_assert_str_eq(spirv.kernels[0].name, "abcd");
    ck_assert_uint_eq(spirv.kernels[0].count, 18);
    const struct parameter *parameter = spirv.kernels[0].parameters;
    for (size_t i = 0; i < 13; i++, parameter++) {
        ck_assert_int_eq(parameter->kind, PARAMETER_VALUE);
        ck_assert_uint_eq(parameter->bytes, value_bytes[i]);
    }
    for (size_t i = 0; i < 5; i++)
        ck_assert_int_eq(parameter[i].kind, others[i]);
    ck_assert_str_eq(spirv.kernels[1].name, "e");
    ck_assert_uint_eq(spirv.kernels[1].count, 0);
    spirv_release(&spirv);
}
END_TEST

START_TEST(refusals_name_the_cause)
{
    static const struct {
        size_t word;
        uint32_t value;
        const char *words;
    } changes[] = {
        {0, 0x03022307, "not SPIR-V"},
        {3, UINT32_MAX, "damaged"},
        {3, ID_BOUND - 1, "damaged"},
        {5, 14, "damaged"},
        {6, 0, "64-bit addresses"},
        {6, 1, "64-bit addresses"},
        /* The entry point is no function, and its name has no end. */
        {10, I32, "damaged"},
        {12, 0x41414141, "damaged"},
    };
    for (size_t i = 0; i < sizeof changes / sizeof *changes; i++) {
        uint32_t changed[WORD_COUNT];
        memcpy(changed, module, sizeof module);
        changed[changes[i].word] = changes[i].value;
        expect_refusal(changed, sizeof changed, changes[i].words);
    }
    expect_refusal(NULL, 20, "not SPIR-V");
    expect_refusal(module, SPIRV_MAX_BYTES + 4, "16 MiB");
}
END_TEST

START_TEST(parameter_count_is_limited)
{
    static const uint32_t parameter[] = {PARAMETER(I32)};
    uint32_t words[WORD_COUNT + 3 * (SPIRV_MAX_PARAMETERS + 1)];
    const size_t added = SPIRV_MAX_PARAMETERS + (size_t)_i;
    memcpy(words, module, sizeof module);
    for (size_t i = 0; i < added; i++)
        memcpy(&words[WORD_COUNT - 1 + 3 * i], parameter, sizeof parameter);
    words[WORD_COUNT - 1 + 3 * added] = FUNCTION_END;
    struct spirv spirv;
    ck_assert_pstr_eq(spirv_read(words, sizeof module + added * sizeof parameter, &spirv),
                      _i ? "a kernel has more than 255 parameters" : NULL);
    spirv_release(&spirv);
}
END_TEST

START_TEST(cut_modules_are_refused)
{
    /* Until its first entry point begins, it is a module without kernels. */
    for (size_t bytes = 0; bytes < sizeof module; bytes++)
        if (bytes != 8 * sizeof(uint32_t))
            expect_refusal(module, bytes, "SPIR-V");
}
END_TEST

START_TEST(damaged_modules_give_nothing_out_of_bounds)
{
    struct random random = {5};
    int accepted = 0, faults = 0;
    for (int round = 0; round < 20000; round++) {
        uint32_t words[WORD_COUNT];
        memcpy(words, module, sizeof module);
        for (int64_t left = random_below(&random, 4); left >= 0; left--) {
            uint32_t *word = &words[4 + random_below(&random, WORD_COUNT - 4)];
            *word = round % 2 ? *word ^ 1U << random_below(&random, 32)
                              : (uint32_t)random_below(&random, ID_BOUND + 1);
        }
        struct spirv spirv;
        accepted += spirv_read(words, sizeof words, &spirv) == NULL;
        for (size_t k = 0; k < spirv.kernel_count; k++) {
            const struct signature *kernel = &spirv.kernels[k];
            faults += strchr(kernel->name, '\0') >= (const char *)spirv.words + sizeof words;
            for (size_t i = 0; i < kernel->count; i++)
                faults += kernel->parameters[i].kind == PARAMETER_VALUE &&
                          kernel->parameters[i].bytes == 0;
        }
        spirv_release(&spirv);
    }
    ck_assert_int_eq(faults, 0);
    ck_assert(accepted > 1000 && accepted < 19000);
}
END_TEST

int main(void)
{
    Suite *suite = suite_create("SPIR-V reader");
    TCase *tests = suite_add_case(suite, "modules");
    tcase_add_test(tests, parameters_have_opencl_sizes);
    tcase_add_test(tests, refusals_name_the_cause);
    tcase_add_loop_test(tests, parameter_count_is_limited, 0, 2);
    tcase_add_test(tests, cut_modules_are_refused);
    tcase_add_test(tests, damaged_modules_give_nothing_out_of_bounds);
    return suite_run(suite);
}
