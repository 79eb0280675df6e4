/* The instructions of the tensor cores. A lane's `line` is its number / 4, and its `part` the rest.
 */
#include "fake/nvidia/instructions.h"

#include <stdlib.h>

enum {
    DEPTH = 16,
    LINE_BYTES = 128,
};

static int line_of_lane(void)
{
    return thread_number() % LANES / 4;
}

static int first_column_of_lane(void)
{
    return thread_number() % 4 * 2;
}

static float widened(const struct statement *statement, uint32_t bits)
{
    return statement->is_bf16 ? bf16_to_f32((uint16_t)bits) : f16_to_f32((uint16_t)bits);
}

/* Four lanes hold a line, in pairs: its first half in one word, and its second in another. */
static void line_from_lanes(const struct statement *statement, float *values,
                            const lane_words *lanes, int line, int first_word, int second_word)
{
    for (int k = 0; k < DEPTH; k++)
        values[k] =
            widened(statement,
                    lanes[4 * line + k % 8 / 2][k < 8 ? first_word : second_word] >> 16 * (k % 2));
}

static const lane_words *share_operands(const struct statement *statement, const uint64_t *operands,
                                        int first, int count)
{
    lane_words own;
    for (int i = 0; i < count; i++)
        own[i] = WORD(first + i);
    return meet_warp(statement, own, count);
}

static uint32_t add_products(double sum, const float *a, const float *b)
{
    for (int k = 0; k < DEPTH; k++)
        sum += (double)a[k] * b[k];
    return f32_bits((float)sum);
}

/* Four sums, four words of `a`, two of `b`, and the sums again. At half the depth, each input has
 * only its first half. */
BEHAVIOUR(mma)
{
    const lane_words half_deep = {WORD(4), WORD(5), 0, 0, WORD(6), 0};
    const lane_words *lanes = strstr(statement->text, "m16n8k8")
                                  ? meet_warp(statement, half_deep, 6)
                                  : share_operands(statement, operands, 4, 6);
    float a[2][DEPTH], b[2][DEPTH];
    for (int i = 0; i < 2; i++) {
        line_from_lanes(statement, a[i], lanes, line_of_lane(), i, i + 2);
        line_from_lanes(statement, b[i], lanes, first_column_of_lane() + i, 4, 5);
    }
    for (int i = 0; i < 4; i++)
        OPERAND(i) = add_products(REAL(i), a[i / 2], b[i % 2]);
}

/* A descriptor has an address, the distance of boxes and that of 8 lines, in units of 16 bytes. */
static void line_from_tile(const struct statement *statement, float *values, uint64_t descriptor,
                           bool is_transposed, uint32_t line)
{
    const uint32_t start = SHARED_START + (descriptor & 0x3fff) * 16;
    const uint32_t box = (descriptor >> 16 & 0x3fff) * 16, eight = (descriptor >> 32 & 0x3fff) * 16;
    for (uint32_t k = 0; k < DEPTH; k++) {
        const uint32_t row = is_transposed ? k : line, column = is_transposed ? line : k;
        const uint32_t at =
            start + column / 64 * box + row / 8 * eight + row % 8 * LINE_BYTES + column % 64 * 2;
        values[k] =
            widened(statement, *(const uint16_t *)shared_at(swizzled(at, LINE_BYTES), 2, 2));
    }
}

/* Whether to keep the sums, and the sums. Then either two descriptors and whether each is
 * transposed, or four words of `a` and the descriptor of a transposed `b`. */
BEHAVIOUR(wgmma)
{
    const int sums = (int)strtol(strstr(statement->text, "m64n") + strlen("m64n"), NULL, 10) / 2;
    const int inputs = 1 + sums;
    const bool in_registers = statement->mention_count == inputs + 5;
    const lane_words *lanes = share_operands(statement, operands, inputs, in_registers ? 4 : 0);
    float a[2][DEPTH], b[DEPTH];
    for (int i = 0; i < 2; i++)
        if (in_registers)
            line_from_lanes(statement, a[i], lanes, line_of_lane(), i, i + 2);
        else
            line_from_tile(statement, a[i], OPERAND(inputs), WORD(inputs + 2),
                           thread_number() / LANES % 4 * 16 + line_of_lane() + 8 * i);
    for (int column = 0; column < sums / 2; column++) {
        line_from_tile(statement, b, OPERAND(inputs + (in_registers ? 4 : 1)),
                       in_registers || WORD(inputs + 3),
                       column / 2 * 8 + first_column_of_lane() + column % 2);
        for (int i = 0; i < 2; i++) {
            const int place = 1 + column / 2 * 4 + 2 * i + column % 2;
            OPERAND(place) = add_products(WORD(0) ? REAL(place) : 0, a[i], b);
        }
    }
}

/* Each lane gives the address of a line, for four blocks of 8 by 8. */
BEHAVIOUR(load_blocks)
{
    const lane_words *lines = meet_warp(statement, shared_at(OPERAND(4), 16, 16), 4);
    const bool transposes = strstr(statement->text, ".trans");
    for (int block = 0; block < 4; block++) {
        OPERAND(block) = 0;
        for (int e = 0; e < 2; e++) {
            const int row = transposes ? first_column_of_lane() + e : line_of_lane();
            const int column = transposes ? line_of_lane() : first_column_of_lane() + e;
            OPERAND(block) |= (lines[8 * block + row][column / 2] >> 16 * (column % 2) & 0xffff)
                              << 16 * e;
        }
    }
}

const struct instruction matrix_instructions[] = {
    {"wgmma.mma_async", wgmma},
    {"mma.sync.aligned.m16n8k", mma},
    {"ldmatrix.sync.aligned.m8n8.x4", load_blocks},
    {0},
};
