#include "core/scene.h"

#include "support/cases.h"

#include <math.h>
#include <stdlib.h>

enum {
    MAX_COMPARED = 64
};

static bool as_graph;
static clatch_tensor *compared[MAX_COMPARED];
static size_t compared_count;

bool plays_every_scene(void)
{
    return strcmp(selector_under_test(), "cpu") == 0 || cases_include_large();
}

clatch_tensor *real_of(clatch_dtype dtype, int rank, const int64_t *shape)
{
    ck_assert_uint_lt(compared_count, MAX_COMPARED);
    return compared[compared_count++] = drawn(dtype, rank, shape);
}

clatch_tensor *real(int rank, const int64_t *shape)
{
    return real_of(CLATCH_F32, rank, shape);
}

clatch_tensor *inner_of(clatch_dtype dtype, int rank, const int64_t *shape)
{
    return (as_graph ? temporary_of : blank)(dtype, rank, shape);
}

clatch_tensor *inner(int rank, const int64_t *shape)
{
    return inner_of(CLATCH_F32, rank, shape);
}

static clatch_tensor *or_inner_like(clatch_tensor *out, const clatch_tensor *model)
{
    return out ? out : inner(clatch_tensor_rank(model), clatch_tensor_shape(model));
}

clatch_tensor *apply(clatch_op op, clatch_tensor *out, const clatch_tensor *a,
                     const clatch_tensor *b)
{
    out = or_inner_like(out, a);
    ck_assert_ok(b ? clatch_binary(stream, op, out, a, b) : clatch_unary(stream, op, out, a));
    return out;
}

clatch_tensor *apply_scalar(clatch_op op, clatch_tensor *out, const clatch_tensor *a,
                            clatch_input b)
{
    out = or_inner_like(out, a);
    ck_assert_ok(clatch_elementwise(stream, op, out, INPUTS(TENSOR(a), b)));
    return out;
}

clatch_tensor *add(clatch_tensor *out, const clatch_tensor *a, const clatch_tensor *b)
{
    return apply(CLATCH_OP_ADD, out, a, b);
}

clatch_tensor *multiply(clatch_tensor *out, const clatch_tensor *a, const clatch_tensor *b)
{
    return apply(CLATCH_OP_MULTIPLY, out, a, b);
}

clatch_tensor *scale(clatch_tensor *out, const clatch_tensor *x, double factor, double bias)
{
    out = or_inner_like(out, x);
    ck_assert_ok(clatch_scale(stream, out, x, factor, bias));
    return out;
}

clatch_tensor *copy(clatch_tensor *out, const clatch_tensor *x)
{
    out = or_inner_like(out, x);
    ck_assert_ok(clatch_copy(stream, out, x));
    return out;
}

clatch_tensor *norm(clatch_tensor *out, const clatch_tensor *x)
{
    out = or_inner_like(out, x);
    ck_assert_ok(clatch_rms_norm(stream, out, x, NULL, 1e-2));
    return out;
}

clatch_tensor *layer_norm(clatch_tensor *out, const clatch_tensor *x)
{
    out = or_inner_like(out, x);
    ck_assert_ok(clatch_layer_norm(stream, out, x, NULL, NULL, 1e-2));
    return out;
}

clatch_tensor *reduce(clatch_reduction reduction, clatch_tensor *out, const clatch_tensor *x,
                      int axis)
{
    if (!out) {
        int64_t shape[CLATCH_MAX_RANK];
        memcpy(shape, clatch_tensor_shape(x), (size_t)clatch_tensor_rank(x) * sizeof *shape);
        shape[axis] = 1;
        out = inner(clatch_tensor_rank(x), shape);
    }
    ck_assert_ok(clatch_reduce(stream, reduction, out, x, 1, &axis));
    return out;
}

clatch_tensor *rotate(clatch_tensor *out, const clatch_tensor *x, const clatch_tensor *positions)
{
    out = or_inner_like(out, x);
    ck_assert_ok(clatch_rope(stream, out, x, positions, NULL));
    return out;
}

clatch_tensor *project(clatch_tensor *out, const clatch_tensor *x, const clatch_tensor *weights)
{
    if (!out)
        out = inner(SHAPE(clatch_tensor_shape(x)[0], clatch_tensor_shape(weights)[0]));
    clatch_gemm_options options = CLATCH_GEMM_OPTIONS_INIT;
    options.transpose_b = 1;
    options.precision = CLATCH_PRECISION_NARROW;
    options.alpha = 1 / sqrt((double)clatch_tensor_shape(x)[1]);
    ck_assert_ok(clatch_gemm(stream, out, x, weights, &options));
    return out;
}

static bool agrees(const struct scene *scene, double value, double expected, double largest)
{
    if (scene->exact)
        return value == expected || (isnan(value) && isnan(expected));
    return fabs(value - expected) <=
           largest * (scene->tolerance ? scene->tolerance : F32_TOLERANCE);
}

static void compare(const struct scene *scene, size_t which, const double *expected)
{
    const int64_t count = clatch_tensor_element_count(compared[which]);
    double *values = read_values(compared[which]);
    double largest = 1;
    for (int64_t index = 0; index < count; index++)
        largest = fmax(largest, fabs(expected[index]));
    for (int64_t index = 0; index < count; index++)
        if (!agrees(scene, values[index], expected[index], largest))
            ck_abort_msg("%s: element %d of tensor %zu is %g, not %g\n%.2000s", scene->name,
                         (int)index, which, values[index], expected[index], logged());
    free(values);
}

static void play(const struct scene *scene, const char *selector, bool recorded)
{
    fixture_open(selector, true);
    compared_count = 0;
    as_graph = recorded;
    if (recorded)
        ck_assert_ok(clatch_graph_begin(stream));
    scene->play();
}

size_t check_scene(const struct scene *scene)
{
    static double *expected[MAX_COMPARED];
    play(scene, "cpu", false);
    for (size_t which = 0; which < compared_count; which++) {
        free(expected[which]);
        expected[which] = read_values(compared[which]);
    }
    play(scene, selector_under_test(), true);
    clatch_graph *graph = end_graph();
    const size_t tasks = clatch_graph_op_count(graph);
    ck_assert_msg((!scene->tasks || tasks == scene->tasks) &&
                      (!scene->logged || strstr(logged(), scene->logged)),
                  "%s was fused into:\n%.2000s", scene->name, logged());
    ck_assert_int_eq(count_logged("graph task "), (int)tasks);
    ck_assert_ok(clatch_graph_launch(graph));
    for (size_t which = 0; which < compared_count; which++)
        compare(scene, which, expected[which]);
    return tasks;
}
