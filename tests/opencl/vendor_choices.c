/* Usage: vendor-choices [DEVICE [FOLDER]]
 * Poses as Intel's and AMD's GPUs, or as one of them. With each of its tiers as the highest, it
 * prints the launches that the plugin chooses for the self-tests and for layers of real models, and
 * writes the source of each variant into FOLDER. It fails if a GPU is taken for one of another
 * family, if a self-test does not reach its target, or if no kernel takes a task. */
#include "model_tasks.h"
#include "posing.h"

#include <stdio.h>
#include <string.h>

enum {
    PROMPT = 512,
    /* Tiles take the one, and GEMV the other. */
    SMALL_BATCH = 32,
    FEW_TOKENS = 4,
};

static void show_products(void)
{
    const int64_t batches[] = {1, FEW_TOKENS, SMALL_BATCH, PROMPT};
    for (size_t i = 0; i < COUNT_OF(batches); i++) {
        /* As in a file of Q4_K_M. */
        expect(NULL, gate_and_up(CLATCH_Q4_K, batches[i]));
        expect(NULL, down(CLATCH_Q6_K, batches[i]));
        expect(NULL, gate_and_up(CLATCH_F16, batches[i]));
        if (batches[i] == SMALL_BATCH)
            continue;
        expect(NULL, down(CLATCH_Q8_0, batches[i]));
        expect(NULL, gate_and_up(CLATCH_Q4_0, batches[i]));
    }
    /* It stands for the formats whose units are 32 adjacent weights. */
    expect(NULL, down(CLATCH_IQ4_XS, 1));
    expect(NULL, down(CLATCH_IQ4_XS, FEW_TOKENS));
    expect(NULL, product(CLATCH_F32, CLATCH_F32, 4096, 4096, 4096));
    expect(NULL, product(CLATCH_F16, CLATCH_F16, 4096, 4096, 4096));
    /* Its keys, whose few columns bring the smaller tiles on a large device too. */
    for (int64_t rows = SMALL_BATCH / 2; rows <= PROMPT; rows *= 2)
        expect(NULL, product(CLATCH_F32, CLATCH_Q4_K, rows, 1024, 4096));
}

static void show_attention(int64_t queries, clatch_dtype cache, int64_t head_size)
{
    clatch_task task = model_attention(4, queries, cache, head_size, cache, head_size);
    /* Gemma's heads have a cap, and Llama's none. */
    if (head_size < 256)
        task.params.attention.soft_cap = 0;
    expect(NULL, task);
}

static clatch_task rope(void)
{
    clatch_task task = by_rows(CLATCH_TASK_ROPE, CLATCH_F32);
    const clatch_operand heads = PACKED(CLATCH_F32, PROMPT, 32, 128);
    clatch_operand positions = PACKED(CLATCH_I32, PROMPT, 32);
    positions.strides[0] = 1;
    positions.strides[1] = 0;
    task.batch_rank = 2;
    task.params.rope = (clatch_rope_params){
        .dimensions = 128, .base = 500000, .position_scale = 1, .magnitude = 1};
    task = with(with(task, CLATCH_OPERAND_OUT, heads), CLATCH_OPERAND_IN, heads);
    return with(task, CLATCH_ROPE_POSITIONS, positions);
}

static void show_models(void)
{
    show_products();
    const int64_t batches[] = {1, PROMPT};
    for (size_t i = 0; i < COUNT_OF(batches); i++) {
        for (int64_t head_size = 64; head_size <= 256; head_size *= 2)
            show_attention(batches[i], CLATCH_F16, head_size);
        show_attention(batches[i], CLATCH_Q8_0, 128);
        expect_experts(NULL, CLATCH_Q4_K, batches[i]);
    }
    show_attention(FEW_TOKENS, CLATCH_F16, 128);
    expect(NULL, with(by_rows(CLATCH_TASK_RMS_NORM, CLATCH_F32), CLATCH_NORM_WEIGHT,
                      repeated(PACKED(CLATCH_F32, PROMPT, 4096))));
    expect(NULL, rope());
}

static void show_gpu(const struct vendor_gpu *gpu)
{
    if (describe_gpu(gpu) != CLATCH_OK) {
        note_failure(error_message());
        return;
    }
    if (card.family != gpu->family)
        note_failure("the plugin takes it for a GPU of another family");
    for (enum tier tier = 0; tier < TIER_COUNT; tier++) {
        allow_tiers(tier);
        printf("%s with the %s tier\n", gpu->target, tiers[tier].name);
        const char *off_reason = tier_info(&card, tier)->off_reason;
        if (off_reason)
            printf("it is off: %s\n", off_reason);
        else
            show_models();
    }
    stop_posing();
}

int main(int argc, char **argv)
{
    posing.folder = argc > 2 ? argv[2] : NULL;
    bool is_known = false;
    for (const struct vendor_gpu *gpu = vendor_gpus; gpu->target; gpu++)
        if (argc == 1 || strcmp(argv[1], gpu->target) == 0) {
            is_known = true;
            show_gpu(gpu);
        }
    if (!is_known)
        note_failure("there is no such device");
    return posing.has_failed;
}
