/* Random graphs, on views that overlap in every way, must do what their ops do one by one. */
#include "core/groups.h"
#include "core/scene.h"
#include "support/random.h"

#include <stdio.h>

enum {
    SIDE = 4,
    STEPS = 14,
    GRAPHS = 1500,
};

static uint64_t seed;
static struct random choices;
static clatch_tensor *memory, *indices;
/* Temporaries that have been written in full, the newest last. */
static clatch_tensor *values[3 * STEPS];
static int value_count, op_count;

static int64_t below(int64_t limit)
{
    return random_below(&choices, limit);
}

/* Every tensor is SIDE by SIDE, so any view fits any op. */
static clatch_tensor *disguised(clatch_tensor *square)
{
    switch (below(10)) {
    case 0:
        return swapped(square, 0, 1);
    case 1:
        return sliced(square, 0, SIDE - 1, SIDE, -1);
    default:
        return square;
    }
}

static clatch_tensor *window(void)
{
    const int64_t first_row = below(4) ? SIDE * below(3) : below(2 * SIDE);
    const int64_t first_column = below(6) ? SIDE * below(2) : below(SIDE);
    return sliced(sliced(memory, 0, first_row, SIDE, 1), 1, first_column, SIDE, 1);
}

static clatch_tensor *any_input(void)
{
    if (!value_count || below(3) == 0)
        return below(6) ? disguised(window()) : sliced(window(), 0, 0, SIDE, 0);
    const int64_t choice = below(4) ? value_count - 1 : below(value_count);
    clatch_tensor *value = values[choice];
    /* Most values are read once, as fusion needs. */
    if (choice == value_count - 1 && below(5))
        value_count--;
    return disguised(value);
}

/* An op whose views overlap wrongly is refused, in the graph just as outside it. */
static bool accepted(clatch_status status)
{
    if (status != CLATCH_OK)
        ck_assert_contains(clatch_last_error(), "overlaps");
    op_count += status == CLATCH_OK;
    return status == CLATCH_OK;
}

static clatch_status gated_product(clatch_tensor *out, const clatch_tensor *a)
{
    clatch_tensor *gate = project(NULL, a, window());
    if (below(3) == 0) {
        clatch_tensor *target = window();
        accepted(clatch_scale(stream, target, target, 0.5, 0.25));
    }
    clatch_tensor *up = project(NULL, a, window());
    op_count += 2;
    return clatch_binary(stream, below(2) ? CLATCH_OP_SWIGLU : CLATCH_OP_MULTIPLY, out, gate, up);
}

/* Now and then a step goes to real memory, where it may disturb x or be seen. */
static clatch_tensor *scratch(int64_t columns)
{
    return below(8) ? inner(SHAPE(SIDE, columns)) : sliced(window(), 1, 0, columns, 1);
}

static clatch_status composed_norm(clatch_tensor *out, const clatch_tensor *x)
{
    clatch_tensor *squares = scratch(SIDE), *factors = scratch(1);
    if (!accepted(clatch_binary(stream, CLATCH_OP_MULTIPLY, squares, x, x)) ||
        !accepted(clatch_reduce(stream, CLATCH_REDUCE_MEAN, factors, squares, 1, (int[]){1})))
        return clatch_copy(stream, out, x);
    apply_scalar(CLATCH_OP_ADD, factors, factors, REAL(0.1));
    apply(CLATCH_OP_RSQRT, factors, factors, NULL);
    op_count += 2;
    if (below(3) == 0) {
        clatch_tensor *weighted = scratch(SIDE);
        if (accepted(clatch_binary(stream, CLATCH_OP_MULTIPLY, weighted, x, window())))
            x = weighted;
    }
    return clatch_binary(stream, CLATCH_OP_MULTIPLY, out, x, factors);
}

static clatch_tensor *as_image(const clatch_tensor *square)
{
    const int64_t *strides = clatch_tensor_strides(square);
    return viewed(square, CLATCH_F32, SHAPE(1, SIDE, 1, SIDE), LIST(0, strides[0], 0, strides[1]),
                  0);
}

static clatch_status any_op(clatch_tensor *out, const clatch_tensor *a)
{
    static const clatch_op binary[] = {CLATCH_OP_ADD, CLATCH_OP_ADD, CLATCH_OP_MULTIPLY,
                                       CLATCH_OP_SUBTRACT};
    const int64_t choice = below(17);
    switch (choice) {
    case 0:
        return clatch_scale(stream, out, a, 0.5, 0.25);
    case 1:
        return clatch_unary(stream, CLATCH_OP_SILU, out, a);
    case 2:
        return clatch_copy(stream, out, a);
    case 3:
    case 4:
        return clatch_rms_norm(stream, out, a, NULL, 0.1);
    case 5:
        return clatch_rope(stream, out, a, indices, NULL);
    case 6:
        return clatch_gemm(stream, out, a, any_input(), NULL);
    case 7:
        return gated_product(out, a);
    case 8:
        /* The indices are a permutation, so this writes all of `out`. */
        return clatch_scatter_rows(stream, out, a, indices);
    case 9:
        return clatch_layer_norm(stream, out, a, NULL, NULL, 0.1);
    case 10:
        return composed_norm(out, a);
    case 11:
        return clatch_cumulative_sum(stream, out, a, (int)below(2));
    case 12:
        return clatch_conv2d(stream, as_image(out), as_image(a),
                             reshaped(window(), SHAPE(SIDE, SIDE, 1, 1)), NULL);
    default:
        return clatch_binary(stream, binary[choice % 4], out, a, any_input());
    }
}

static void random_graph(void)
{
    choices = (struct random){seed};
    memory = real(SHAPE(3 * SIDE, 2 * SIDE));
    indices = holding(CLATCH_I32, SHAPE(SIDE), (const double[]){2, 0, 3, 1});
    value_count = op_count = 0;
    for (int step = 0; step < STEPS; step++) {
        const clatch_tensor *a = any_input();
        const int64_t choice = below(10);
        if (choice < 3) {
            accepted(any_op(disguised(window()), a));
        } else if (choice == 3 && value_count) {
            accepted(any_op(disguised(values[below(value_count)]), a));
        } else {
            clatch_tensor *fresh = inner(SHAPE(SIDE, SIDE));
            if (accepted(any_op(disguised(fresh), a)))
                values[value_count++] = fresh;
        }
    }
    while (value_count)
        op_count += copy(real(SHAPE(SIDE, SIDE)), values[--value_count]) != NULL;
}

START_TEST(graphs_do_what_their_ops_do)
{
    size_t ops = 0, tasks = 0;
    for (seed = 1; seed <= GRAPHS; seed++) {
        char name[32];
        (void)snprintf(name, sizeof name, "seed %d", (int)seed);
        tasks += check_scene(&(struct scene){name, random_graph, .tolerance = 1e-4});
        ops += (size_t)op_count;
    }
    /* Without a good share of fusions, agreement would mean little. */
    ck_assert_uint_lt(tasks, ops * 9 / 10);
}
END_TEST

void add_random_graph_tests(Suite *suite)
{
    tcase_add_test(add_device_case(suite, "random graphs"), graphs_do_what_their_ops_do);
}
