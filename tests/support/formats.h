/* Element types as numbers, written from their definitions and apart from the library. A long
 * double holds every value of every type. */
#pragma once

#include "support/bounded.h"
#include "support/random.h"

#include <clatch/tensor.h>

#include <stdbool.h>

enum format_class {
    FORMAT_BOOL,
    FORMAT_INTEGER,
    FORMAT_FLOAT,
    FORMAT_QUANTISED,
};

/* The quantised types have the numbers from CLATCH_Q4_0 on. */
#define QUANTISED_TYPE_COUNT (CLATCH_Q8_W + 1 - CLATCH_Q4_0)

static inline clatch_dtype quantised_type(int64_t index)
{
    return (clatch_dtype)(CLATCH_Q4_0 + index);
}

enum format_class format_class_of(clatch_dtype dtype);
bool format_is_float(clatch_dtype dtype);

/* The rest are for types that are not quantised, unless they say otherwise. */
int format_bits(clatch_dtype dtype);

/* The ends of the finite range. */
long double format_least(clatch_dtype dtype);
long double format_most(clatch_dtype dtype);

/* The nearest value of a float type, ties to even. Other types keep the value. */
long double format_round(clatch_dtype dtype, long double value);

/* For a float type: the gap between its values of about this size, and its least normal value. */
long double format_ulp(clatch_dtype dtype, long double value);
double format_least_normal(clatch_dtype dtype);

/* The most that rounding to a float type can move a value of about this size. */
double format_rounding_error(clatch_dtype dtype, double value);

/* The integer that has the low bits of `bits`. */
long double format_wrap(clatch_dtype dtype, uint64_t bits);

/* A whole number in two's complement. */
uint64_t bits_of_whole(long double value);

/* Floats round, and integers are cut and wrap. A bool is the byte that it is stored in. */
void format_encode(clatch_dtype dtype, long double value, uint8_t *element);
long double format_decode_exactly(clatch_dtype dtype, const uint8_t *element);

/* Element `index` of a block of any type; if that is not quantised, the index is 0. */
double format_decode(clatch_dtype dtype, const uint8_t *block, int index);

/* A quantised block: random bits, with scales that keep the elements within about 1 of zero. */
void format_random_block(clatch_dtype dtype, struct random *random, uint8_t *block);

/* What element `index` of a block's values becomes in a type that ops can quantise to. */
struct bounded format_quantise(clatch_dtype dtype, const struct bounded *block, int index);
