/* One case of GEMM or GEMV. */
#pragma once

#include "ops/groups.h"

struct product {
    struct form c, a, b;
    /* Such as "NT": whether `a` and `b` are stored transposed. With one letter, it is a GEMV. */
    const char *transposes;
    /* A row of N, or for a GEMV of M. */
    struct form bias;
    clatch_op activation;
    clatch_precision precision;
    /* Uses an alpha other than 1 and a beta other than 0. */
    bool scaled;
    struct shape c_batch, a_batch, b_batch;
};

/* A GEMV has n = 1. */
struct product_size {
    int64_t m, n, k;
};

void check_product(const struct product *product, struct product_size size);
void check_product_sizes(const struct product *product, const struct product_size *sizes,
                         size_t count);

/* Any types, layouts, options and batches, and a size of up to a few tiles. */
struct product random_product(struct random *random);
struct product_size random_product_size(struct random *random, const struct product *product);
