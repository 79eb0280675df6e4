/* Random numbers from Philox4x32-10. An item is a tile. */
#include "cpu/ops.h"

#include <math.h>

enum {
    WORDS = 4,
    ROUNDS = 10,
};

static void draw_uniform(uint64_t seed, uint64_t draw, uint64_t block, float *values)
{
    uint32_t words[WORDS] = {(uint32_t)block, block >> 32, (uint32_t)draw, draw >> 32};
    uint32_t key[2] = {(uint32_t)seed, seed >> 32};
    for (int round = 0; round < ROUNDS; round++) {
        const uint64_t first = UINT64_C(0xd2511f53) * words[0],
                       second = UINT64_C(0xcd9e8d57) * words[2];
        words[0] = (second >> 32) ^ words[1] ^ key[0];
        words[1] = (uint32_t)second;
        words[2] = (first >> 32) ^ words[3] ^ key[1];
        words[3] = (uint32_t)first;
        key[0] += 0x9e3779b9;
        key[1] += 0xbb67ae85;
    }
    for (int at = 0; at < WORDS; at++)
        values[at] = (float)(words[at] >> 8) * 0x1p-24F;
}

static void draw_tile(const void *context, int64_t item, void *scratch)
{
    const struct cpu_call *call = context;
    const struct position start = {0};
    const struct row state = task_row(call->task, CLATCH_OPERAND_IN, &start);
    const uint64_t seed = row_integer(state), draw = row_integer(row_from(state, 1));
    const int64_t first = item * TILE,
                  count = min_i64(TILE, inner_length(call_output(call), 0) - first);
    float *values = scratch;
    for (int64_t at = 0; at < count; at += WORDS)
        draw_uniform(seed, draw, (first + at) / WORDS, values + at);
    for (int64_t at = 0; call->task->params.distribution == CLATCH_RANDOM_NORMAL && at < count;
         at += 2) {
        const float radius = sqrtf(-2 * logf(1 - values[at])),
                    angle = (float)(2 * PI) * values[at + 1];
        values[at] = radius * cosf(angle);
        values[at + 1] = radius * sinf(angle);
    }
    row_write(call->loops, row_from(task_row(call->task, CLATCH_OPERAND_OUT, &start), first), count,
              values);
}

clatch_status cpu_random(const struct cpu_call *call)
{
    const struct job job = {.item_count = ceil_div(inner_length(call_output(call), 0), TILE),
                            .item_cost = (int64_t)TILE * ROUNDS,
                            .scratch_bytes = sizeof(float) * TILE,
                            .context = call,
                            .run_item = draw_tile};
    return workers_run(call->workers, &job);
}
