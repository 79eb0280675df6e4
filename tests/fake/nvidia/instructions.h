/* What the inline PTX of the kernels does. Each statement is known by a piece of its text.
 * Asynchronous instructions finish at once, so a missing wait for one goes unnoticed. */
#pragma once

#include "base/half.h"
#include "fake/nvidia/threads.h"

enum {
    MOST_MENTIONS = 160
};

struct statement;

/* `operands` has the outputs and then the inputs, each widened with zeros. */
typedef void behaviour(const struct statement *statement, uint64_t *operands);

struct statement {
    const char *text;
    behaviour *run;
    bool is_bf16;
    /* The numbers of the operands, in the order in which the text names them. */
    int mention_count, mentions[MOST_MENTIONS];
};

/* In a behaviour. */
#define OPERAND(place) operands[statement->mentions[place]]
#define WORD(place) (uint32_t) OPERAND(place)
#define REAL(place) f32_from_bits(WORD(place))
#define BEHAVIOUR(name) static void name(const struct statement *statement, uint64_t *operands)

/* The first row whose piece is in the text counts. One without a behaviour does nothing. */
struct instruction {
    const char *piece;
    behaviour *run;
};

extern const struct instruction copy_instructions[], matrix_instructions[];

/* Lines of 128 or 64 bytes have their runs of 16 permuted by the line's place. */
static inline uint32_t swizzled(uint32_t address, uint32_t line_bytes)
{
    return address ^ (address >> 7 & (line_bytes / 16 - 1)) << 4;
}
