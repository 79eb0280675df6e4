/* What the references for products, attention and convolution share. */
#pragma once

#include "ops/reference.h"

/* How far CLATCH_PRECISION_NARROW may move an input: in proportion, and at least. */
struct slack {
    double relative, absolute;
};

struct slack rounding_to(clatch_dtype dtype);
struct slack slack_beside(const struct test_tensor *input, const struct test_tensor *other,
                          clatch_precision precision);

/* Elements `step` apart. */
struct factors {
    const struct bounded *first;
    int64_t step;
    struct slack slack;
};

struct bounded dot(struct factors a, struct factors b, int64_t count);

/* Where the factors of each output of a GEMM or GEMV lie in its inputs. */
struct matrices {
    const struct test_tensor *a, *b;
    struct shape batch;
    int b_rank;
    int64_t m, n, k;
    /* Along K, and to the next row or column. */
    int64_t row_step, column_step, next_row, next_column;
};

struct matrices matrices_of(const struct test_tensor *c, const struct test_tensor *a,
                            const struct test_tensor *b, const clatch_gemm_options *options,
                            bool is_gemv);
int64_t row_start(const struct matrices *matrices, int64_t output);
int64_t column_start(const struct matrices *matrices, int64_t output);

/* The items that a reference works out: all of them if that is cheap, or else the first, the last
 * and a seeded sample. */
struct sample {
    int64_t count, mean_gap, next;
};

struct sample sample_of(int64_t count, int64_t work_each);

/* To be asked of each item in turn. */
bool sample_includes(struct sample *sample, int64_t item);
