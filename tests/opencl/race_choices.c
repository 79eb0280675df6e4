/* Poses as an Arc B580 on which races end in several ways. It fails if a task goes to a kernel that
 * lost, or if a tier's info does not say how they ended. */
#include "model_tasks.h"
#include "posing.h"

#include <string.h>

#define REQUIRE(condition) ((condition) ? (void)0 : note_failure(#condition))

static double all_tie(const struct target *target)
{
    (void)target;
    return 1.02;
}

static double lanes_and_blocks_lose(const struct target *target)
{
    return target->family == FAMILY_LANES || strstr(target->name, "on blocks") ? 0.5 : 3;
}

static void begin(double (*gain_of)(const struct target *), enum tier highest)
{
    posing.gain_of = gain_of;
    posing.races = 0;
    allow_tiers(highest);
}

static void expect_kernels(const char *token, const char *blocks, const char *halves,
                           const char *prompt)
{
    expect(token, down(CLATCH_Q4_K, 1));
    expect(blocks, down(CLATCH_Q4_K, 512));
    expect(halves, down(CLATCH_F16, 512));
    expect(prompt, attention(CLATCH_F32, 512, 512));
}

int main(void)
{
    const struct vendor_gpu *gpu = find_gpu("bmg");
    if (describe_gpu(gpu) != CLATCH_OK)
        return 1;

    begin(NULL, TIER_COUNT - 1);
    expect("gemv_dots", down(CLATCH_Q4_K, 1));
    expect("gemv_dots", down(CLATCH_Q6_K, 1));
    /* Only what is about to be used races, and only once. */
    REQUIRE(posing.races == 2);
    expect_kernels("gemv_dots", "gemm_matrix", "gemm_matrix", "attention_matrix");

    begin(lanes_and_blocks_lose, TIER_COUNT - 1);
    expect_kernels("gemv_dots", "gemm_dots", "gemm_matrix", "attention_matrix");
    const clatch_tier_info *info = tier_info(&card, TIER_MATRIX);
    REQUIRE(!info->off_reason && !info->gave_way);
    REQUIRE(strstr(info->trials, "gemm_matrix on blocks: 0.50 x; gemm_matrix: 3.00 x"));
    REQUIRE(!tier_info(&card, TIER_SUBGROUP)->off_reason);

    begin(all_tie, TIER_COUNT - 1);
    expect_kernels("gemv", "gemm", "gemm", "attention");
    REQUIRE(tier_info(&card, TIER_SUBGROUP)->off_reason &&
            tier_info(&card, TIER_MATRIX)->off_reason);

    begin(all_tie, TIER_MATRIX);
    expect_kernels("gemv_dots", "gemm_matrix", "gemm_matrix", "attention_matrix");
    REQUIRE(posing.races == 0 && !tier_info(&card, TIER_MATRIX)->trials);
    stop_posing();
    return posing.has_failed;
}
