/* The example's inputs and the right answer. Nothing here uses Clatch. */
#pragma once

enum {
    TOKENS = 32,
    WIDTH = 576,
    HIDDEN = 1536,
};

#define EPSILON 1e-5

/* Row-major matrices. */
struct block {
    float x[TOKENS * WIDTH];
    float norm[WIDTH];
    float gate[HIDDEN * WIDTH];
    float up[HIDDEN * WIDTH];
    float down[WIDTH * HIDDEN];
    double y[TOKENS * WIDTH];
};

/* Makes up inputs that f16 holds exactly, and computes `y` from them in float64. */
void block_init(struct block *block);

/* The largest difference from the right answer, or NaN. */
double block_error(const struct block *block, const float *y);
