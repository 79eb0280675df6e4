/* A tensor under test: a view in some layout, amid poison, with a float64 model of its contents.
 * References write to the model, and the device's bytes are then held against it. */
#pragma once

#include "support/bounded.h"
#include "support/formats.h"

enum layout {
    DENSE,
    /* Rows start on multiples of 16 bytes, with a gap after each. */
    PADDED,
    /* Dense, from one element into the memory; for a quantised type, from 1 or 2 bytes. */
    UNALIGNED,
    /* Every second element of a row, or for a quantised type every second row. */
    STEPPED,
    /* Negative strides, except along quantised rows. */
    REVERSED,
    /* The two axes before the last are swapped in memory, as heads inside tokens are. */
    INTERLEAVED,
    /* The last two axes are swapped in memory. Not for quantised types. */
    TRANSPOSED,
    /* The third axis from the end is the innermost in memory. Not for quantised types. */
    CHANNELS_LAST,
    LAYOUT_COUNT
};

/* With no type, it stands for an absent tensor. */
struct form {
    clatch_dtype dtype;
    enum layout layout;
};

struct shape {
    int rank;
    int64_t lengths[CLATCH_MAX_RANK];
};

/* Zeroed memory, which is never NULL. */
void *allocate(size_t count, size_t size);

int64_t shape_count(const struct shape *shape);

/* The shape without its last `count` axes, and with one more. */
struct shape shape_without(struct shape shape, int count);
struct shape shape_with(struct shape shape, int64_t length);

/* The values that an element may have. It tells -0 from +0, and a NaN at either end wants NaN. */
struct interval {
    long double low, high;
};

struct test_tensor {
    const char *name;
    struct form form;
    struct shape shape;
    int64_t count;
    clatch_tensor *view;
    /* The model, in row-major order, and which elements an op is meant to write. */
    struct bounded *values;
    bool *written;
    /* NULL, or what takes the model's place where a double says too little. */
    struct interval *intervals;

    /* All of the memory, and its bytes before the op and after the first run. */
    clatch_tensor *memory;
    uint8_t *before, *after;
    size_t byte_count;
    uint8_t poison[8];
    int64_t origin;
    int64_t strides[CLATCH_MAX_RANK];
    /* In bytes, of each element or the block that holds it. */
    int64_t *offsets;
};

/* Every element starts as poison: a NaN that differs with `serial`. */
void tensor_init(struct test_tensor *tensor, const char *name, struct form form, struct shape shape,
                 int serial);

/* A temporary of the graph being recorded. It has a model, but no bytes to check. */
void tensor_init_temporary(struct test_tensor *tensor, const char *name, clatch_dtype dtype,
                           struct shape shape);
void tensor_free(struct test_tensor *tensor);

/* Set what the tensor holds before the op. Quantised types can only be randomised. */
void tensor_set(struct test_tensor *tensor, int64_t flat, long double value);
void tensor_randomise(struct test_tensor *tensor, struct random *random, double limit);

/* What an element holds before the op, exactly. A bool is 0 or 1, whatever its byte. */
long double tensor_get(const struct test_tensor *tensor, int64_t flat);

/* Say what the op should write. The rounding to the tensor's type needs no allowance. */
void tensor_expect(struct test_tensor *tensor, int64_t flat, struct bounded expected);
void tensor_expect_values(struct test_tensor *tensor, const double *values, double error);
void tensor_expect_within(struct test_tensor *tensor, int64_t flat, struct interval expected);

/* Where the last `inner_rank` axes start, at place `flat` of the shape that the others broadcast
 * to, and the model from there. */
int64_t tensor_place(const struct test_tensor *tensor, int inner_rank, const struct shape *outer,
                     int64_t flat);
const struct bounded *tensor_part(const struct test_tensor *tensor, int inner_rank,
                                  const struct shape *outer, int64_t flat);

/* Counted from the end: 0 is the last axis. */
int64_t tensor_length(const struct test_tensor *tensor, int from_end);

/* NULL for an absent tensor. */
clatch_tensor *view_of(const struct test_tensor *tensor);

void tensor_upload(const struct test_tensor *tensor);
