/* Random numbers, against a Philox that gives the answers which its authors published. */
#include "ops/groups.h"

static void philox(uint64_t key, uint64_t low, uint64_t high, uint32_t *words)
{
    for (uint32_t round = 0; round < 10; round++) {
        const uint64_t first = (low & UINT32_MAX) * 0xd2511f53,
                       second = (high & UINT32_MAX) * 0xcd9e8d57;
        low = second << 32 | (((second ^ low) >> 32 ^ (key + round * 0x9e3779b9)) & UINT32_MAX);
        high = first << 32 |
               (((first ^ high) >> 32 ^ ((key >> 32) + round * 0xbb67ae85)) & UINT32_MAX);
    }
    for (int at = 0; at < 4; at++)
        words[at] = (uint32_t)((at < 2 ? low : high) >> at % 2 * 32);
}

START_TEST(the_reference_is_philox)
{
    uint32_t words[4];
    philox(0, 0, 0, words);
    ck_assert_mem_eq(words, ((uint32_t[]){0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8}), 16);
    philox(0x299f31d0a4093822, 0x85a308d3243f6a88, 0x0370734413198a2e, words);
    ck_assert_mem_eq(words, ((uint32_t[]){0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1}), 16);
}
END_TEST

static void check_draw(clatch_distribution distribution, struct form form, struct shape shape)
{
    if (!case_begin(50 * shape_count(&shape), "draw %s, distribution %d, layout %d",
                    shape_text(shape), distribution, form.layout))
        return;
    const int64_t seed = (int64_t)random_below(case_random(), 1LL << 50) - (1LL << 49),
                  number = UINT32_MAX + shape.lengths[0];
    struct test_tensor *out = case_output("out", form, shape),
                       *state = case_output("state", FORM(I64(STEPPED)), SHAPE(2));
    tensor_set(state, 0, seed);
    tensor_set(state, 1, number);
    tensor_expect_within(state, 1, (struct interval){number + 1, number + 1});
    for (int64_t i = 0; i < out->count; i++) {
        uint32_t words[4];
        philox(seed, i / 4, number, words);
        const double u = (words[i & 2] >> 8) * 0x1p-24, v = (words[(i & 2) + 1] >> 8) * 0x1p-24;
        const double radius = sqrt(-2 * log(1 - u)),
                     normal = radius * (i % 2 ? sin(2 * PI * v) : cos(2 * PI * v));
        tensor_expect(out, i,
                      distribution == CLATCH_RANDOM_UNIFORM
                          ? bounded_exact(i % 2 ? v : u)
                          : (struct bounded){normal, 32 * F32_ROUNDING * radius});
    }
    CASE_RUN(clatch_random(test_stream(), distribution, out->view, state->view));
}

START_TEST(draws)
{
    static const int64_t lengths[] = {0, 1, 2, 7, 343, 20011};
    for (size_t i = 0; i < 2 * COUNT_OF(lengths); i++) {
        const clatch_distribution distribution =
            i % 2 ? CLATCH_RANDOM_NORMAL : CLATCH_RANDOM_UNIFORM;
        check_draw(distribution, FORM(F32(UNALIGNED)), SHAPE(lengths[i / 2]));
        check_draw(distribution, FORM(F32(TRANSPOSED)), SHAPE(lengths[i / 2], 3));
    }
}
END_TEST

void add_draw_tests(Suite *suite)
{
    ADD_TEST(suite, the_reference_is_philox);
    ADD_TEST(suite, draws);
}
