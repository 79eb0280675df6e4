/* Element types as float64 values, written from their definitions and apart from the library. */
#ifndef CLATCH_TESTS_FORMATS_H
#define CLATCH_TESTS_FORMATS_H

#include "support/random.h"

#include <clatch/tensor.h>

#include <stdbool.h>

bool format_is_float(clatch_dtype dtype);

/* The nearest value of a float type, ties to even. Other types keep the value. */
double format_round(clatch_dtype dtype, double value);

/* The most that rounding to a float type can move a value of about this size. */
double format_rounding_error(clatch_dtype dtype, double value);

/* For any type that is not quantised. */
void format_encode(clatch_dtype dtype, double value, uint8_t *element);

/* Element `index` of a block; for a type that is not quantised, that is 0. */
double format_decode(clatch_dtype dtype, const uint8_t *block, int index);

/* Random bits, with scales that keep the elements within about 1 of zero. */
void format_random_block(clatch_dtype dtype, struct random *random, uint8_t *block);

#endif
