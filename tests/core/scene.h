/* A scene is a function that makes tensors and calls ops. It is played op by op on the CPU device,
 * and then as a graph on the device under test, and both must leave the same in every tensor. */
#pragma once

#include "core/fixture.h"

/* For results that differ only by the order of f32 operations. */
#define F32_TOLERANCE 2e-5
/* A few roundings to the type. */
#define F16_TOLERANCE 0x1p-8
#define BF16_TOLERANCE 0x1p-5

struct scene {
    const char *name;
    void (*play)(void);
    /* How many tasks the graph has, or 0 if that is not known. */
    size_t tasks;
    /* Part of the graph's debug log, or NULL. */
    const char *logged;
    /* In proportion to a tensor's largest element. 0 means F32_TOLERANCE. */
    double tolerance;
    /* The results must be the same, and may be infinite or NaN. */
    bool exact;
};

#define SCENE(function, ...)                               \
    {                                                      \
        .name = #function, .play = (function), __VA_ARGS__ \
    }

/* False where each scene compiles kernels, unless CLATCH_TEST_LARGE=1 asks for them all. */
bool plays_every_scene(void);

/* Returns how many tasks the graph had. */
size_t check_scene(const struct scene *scene);

/* Random tensors that are compared afterwards. */
clatch_tensor *real(int rank, const int64_t *shape);
clatch_tensor *real_of(clatch_dtype dtype, int rank, const int64_t *shape);

/* A temporary in the graph, and plain memory otherwise. The default type is f32. */
clatch_tensor *inner_of(clatch_dtype dtype, int rank, const int64_t *shape);
clatch_tensor *inner(int rank, const int64_t *shape);

/* Each returns its output. With NULL, that is a new `inner` of the fitting shape. */
clatch_tensor *apply(clatch_op op, clatch_tensor *out, const clatch_tensor *a,
                     const clatch_tensor *b);
clatch_tensor *apply_scalar(clatch_op op, clatch_tensor *out, const clatch_tensor *a,
                            clatch_input b);
clatch_tensor *add(clatch_tensor *out, const clatch_tensor *a, const clatch_tensor *b);
clatch_tensor *multiply(clatch_tensor *out, const clatch_tensor *a, const clatch_tensor *b);
clatch_tensor *scale(clatch_tensor *out, const clatch_tensor *x, double factor, double bias);
clatch_tensor *copy(clatch_tensor *out, const clatch_tensor *x);
clatch_tensor *norm(clatch_tensor *out, const clatch_tensor *x);
clatch_tensor *layer_norm(clatch_tensor *out, const clatch_tensor *x);
/* `out` keeps the axis. */
clatch_tensor *reduce(clatch_reduction reduction, clatch_tensor *out, const clatch_tensor *x,
                      int axis);
clatch_tensor *rotate(clatch_tensor *out, const clatch_tensor *x, const clatch_tensor *positions);
/* x[M, K] times weights[N, K], with CLATCH_PRECISION_NARROW. */
clatch_tensor *project(clatch_tensor *out, const clatch_tensor *x, const clatch_tensor *weights);
