#include "block.h"

#include <math.h>
#include <stdlib.h>

static void randomise(float *values, int count, float step)
{
    for (int i = 0; i < count; i++)
        values[i] = (float)(rand() % 2049 - 1024) * step;
}

static double dot(const float *weights, const double *x, int length)
{
    double sum = 0;
    for (int i = 0; i < length; i++)
        sum += weights[i] * x[i];
    return sum;
}

static void compute_token(const struct block *block, const float *x, double *y)
{
    double squares = 0, normed[WIDTH], gated[HIDDEN];
    for (size_t i = 0; i < WIDTH; i++)
        squares += (double)x[i] * x[i];
    for (size_t i = 0; i < WIDTH; i++)
        normed[i] = x[i] / sqrt(squares / WIDTH + EPSILON) * block->norm[i];
    for (size_t i = 0; i < HIDDEN; i++) {
        const double gate = dot(&block->gate[i * WIDTH], normed, WIDTH);
        gated[i] = gate / (1 + exp(-gate)) * dot(&block->up[i * WIDTH], normed, WIDTH);
    }
    for (size_t i = 0; i < WIDTH; i++)
        y[i] = x[i] + dot(&block->down[i * HIDDEN], gated, HIDDEN);
}

void block_init(struct block *block)
{
    randomise(block->x, TOKENS * WIDTH, 0x1p-10f);
    randomise(block->norm, WIDTH, 0x1p-10f);
    randomise(block->gate, HIDDEN * WIDTH, 0x1p-13f);
    randomise(block->up, HIDDEN * WIDTH, 0x1p-13f);
    randomise(block->down, WIDTH * HIDDEN, 0x1p-14f);
    for (size_t token = 0; token < TOKENS; token++)
        compute_token(block, &block->x[token * WIDTH], &block->y[token * WIDTH]);
}

double block_error(const struct block *block, const float *y)
{
    double largest = 0;
    for (int i = 0; i < TOKENS * WIDTH; i++) {
        const double error = fabs(y[i] - block->y[i]);
        if (error > largest || isnan(error))
            largest = error;
    }
    return largest;
}
