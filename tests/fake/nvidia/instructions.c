/* Finds a statement's behaviour, and has those of arithmetic, shuffles and barriers. */
#include "fake/nvidia/instructions.h"

#include "base/numbers.h"

#include <clatch/clatch.h>

#include <float.h>
#include <math.h>
#include <stdlib.h>

BEHAVIOUR(widen)
{
    OPERAND(0) = f32_bits(f16_to_f32((uint16_t)WORD(1)));
}

/* One value, or two with the high half first. */
BEHAVIOUR(narrow)
{
    uint32_t bits = 0;
    for (int place = 1; place < statement->mention_count; place++)
        bits = bits << 16 | (statement->is_bf16 ? f32_to_bf16 : f32_to_f16)(REAL(place));
    OPERAND(0) = bits;
}

BEHAVIOUR(fma_of_pairs)
{
    uint32_t bits = 0;
    for (int shift = 16; shift >= 0; shift -= 16)
        bits = bits << 16 | f32_to_bf16(fmaf(bf16_to_f32((uint16_t)(WORD(1) >> shift)),
                                             bf16_to_f32((uint16_t)(WORD(2) >> shift)),
                                             bf16_to_f32((uint16_t)(WORD(3) >> shift))));
    OPERAND(0) = bits;
}

BEHAVIOUR(move)
{
    OPERAND(0) = OPERAND(1);
}

BEHAVIOUR(shift_words)
{
    OPERAND(0) = (uint32_t)((OPERAND(2) << 32 | WORD(1)) >> min_i64(WORD(3), 32));
}

/* A digit of 8 or more spreads its byte's sign. */
BEHAVIOUR(pick_bytes)
{
    uint32_t picked = 0;
    for (int i = 0; i < 4; i++) {
        const uint32_t digit = WORD(3) >> 4 * i;
        const uint32_t byte = (OPERAND(2) << 32 | WORD(1)) >> 8 * (digit & 7) & 0xff;
        picked |= (digit & 8 ? byte / 0x80 * 0xff : byte) << 8 * i;
    }
    OPERAND(0) = picked;
}

static uint32_t dot_of_bytes(uint32_t codes, uint32_t digits, uint32_t sign)
{
    uint32_t sum = 0;
    for (int shift = 0; shift < 32; shift += 8)
        sum += (codes >> shift & 0xff) * (((digits >> shift & 0xff) ^ sign) - sign);
    return sum;
}

BEHAVIOUR(add_signed_dot)
{
    OPERAND(0) = WORD(3) + dot_of_bytes(WORD(1), WORD(2), 0x80);
}

BEHAVIOUR(add_unsigned_dot)
{
    OPERAND(0) = WORD(3) + dot_of_bytes(WORD(1), WORD(2), 0);
}

/* Two halves of a word, with the low or the high two bytes of another. */
BEHAVIOUR(add_dot_of_halves)
{
    const uint32_t bytes = WORD(2) >> (strstr(statement->text, ".hi") ? 16 : 0);
    OPERAND(0) =
        WORD(3) + (WORD(1) & 0xffff) * (bytes & 0xff) + (WORD(1) >> 16) * (bytes >> 8 & 0xff);
}

static float flushed(float value)
{
    return fabsf(value) < FLT_MIN ? 0 : value;
}

BEHAVIOUR(power_of_two)
{
    OPERAND(0) = f32_bits(flushed(exp2f(REAL(1))));
}

BEHAVIOUR(reciprocal)
{
    OPERAND(0) = f32_bits(flushed(1 / flushed(REAL(1))));
}

BEHAVIOUR(shuffle_xor)
{
    OPERAND(0) =
        meet_warp(statement, &(uint32_t){WORD(1)}, 1)[(thread_number() ^ WORD(2)) % LANES][0];
}

BEHAVIOUR(shuffle_from)
{
    OPERAND(0) = meet_warp(statement, &(uint32_t){WORD(1)}, 1)[WORD(2) % LANES][0];
}

BEHAVIOUR(elect)
{
    meet_warp(statement, NULL, 0);
    OPERAND(0) |= thread_number() % LANES == 0;
}

BEHAVIOUR(sync_warp)
{
    (void)operands;
    meet_warp(statement, NULL, 0);
}

/* A barrier's number and its count each stand in the text, or else in the only operand. */
BEHAVIOUR(meet)
{
    const char *text = strchr(strstr(statement->text, "bar."), ' ') + 1;
    const char *count = strchr(text, ',');
    arrive_at_barrier((int)(*text == '$' ? operands[0] : strtoul(text, NULL, 10)),
                      !count ? 0
                             : (int)(count[2] == '$' ? operands[0] : strtoul(count + 1, NULL, 10)),
                      !strstr(statement->text, "bar.arrive"));
}

static const struct instruction other_instructions[] = {
    {"cvt.f32.f16", widen},
    {"cvt.rn.", narrow},
    {"fma.rn.bf16x2", fma_of_pairs},
    {"cvta.const", move},
    {"shf.r.clamp", shift_words},
    {"prmt.b32", pick_bytes},
    {"dp4a.u32.s32", add_signed_dot},
    {"dp4a.u32.u32", add_unsigned_dot},
    {"dp2a.", add_dot_of_halves},
    {"ex2.approx.ftz", power_of_two},
    {"rcp.approx.ftz", reciprocal},
    {"shfl.sync.bfly", shuffle_xor},
    {"shfl.sync.idx", shuffle_from},
    {"elect.sync", elect},
    {"bar.warp.sync", sync_warp},
    {"bar.sync", meet},
    {"bar.arrive", meet},
    {"wgmma.", sync_warp},
    {"setmaxnreg", NULL},
    {"fence.proxy", NULL},
    {"prefetch", NULL},
    {"commit_group", NULL},
    {"wait_group", NULL},
    {"wait_all", NULL},
    {0},
};

static behaviour *find_behaviour(const char *text)
{
    const struct instruction *tables[] = {matrix_instructions, copy_instructions,
                                          other_instructions};
    for (size_t table = 0; table < COUNT_OF(tables); table++)
        for (const struct instruction *row = tables[table]; row->piece; row++)
            if (strstr(text, row->piece))
                return row->run;
    fault("tests/fake/nvidia does not know this PTX: ", text);
}

static struct statement *parse(const char *text)
{
    struct statement *statement = calloc(1, sizeof *statement);
    if (!statement)
        abort();
    *statement = (struct statement){text, find_behaviour(text), strstr(text, "bf16"), 0, {0}};
    for (const char *at = strchr(text, '$'); at; at = strchr(at + 1, '$'))
        statement->mentions[statement->mention_count++] = (int)strtol(at + 1, NULL, 10);
    return statement;
}

/* translate.py turns each statement into a call of this, and keeps `*parsed` for it. */
CLATCH_API void run_ptx(const char *text, struct statement **parsed, uint64_t *operands);

void run_ptx(const char *text, struct statement **parsed, uint64_t *operands)
{
    if (!*parsed)
        *parsed = parse(text);
    if ((*parsed)->run)
        (*parsed)->run(*parsed, operands);
}
