/* Graphs of many small ops, whose launches a device may reorder and join. Their integers wrap, so
 * an op that runs out of its turn changes the result. */
#include "ops/recording.h"

#include <string.h>

enum {
    TENSORS = 6,
    LAYERS = 4,
    OPS_OF_A_LAYER = 9,
    ROWS = 8,
    MOST_COLUMNS = 4096,
};

/* The last is a temporary, which brings the arena's reuse of memory into it. */
static struct test_tensor *tensors[TENSORS + 1];
static uint32_t model[TENSORS + 1][ROWS][MOST_COLUMNS];
static const double order[ROWS] = {3, 0, 5, 2, 7, 4, 1, 6};
static const struct test_tensor *indices;
static int64_t columns;

static void move_rows(int64_t out, int64_t x, bool gathers)
{
    for (int row = 0; row < ROWS; row++)
        memcpy(model[out][gathers ? row : (int)order[row]],
               model[x][gathers ? (int)order[row] : row], sizeof **model);
    ck_assert_ok((gathers ? clatch_gather_rows : clatch_scatter_rows)(
        test_stream(), tensors[out]->view, tensors[x]->view, indices->view));
}

static void subtract(int64_t out, int64_t a, int64_t b)
{
    for (int row = 0; row < ROWS; row++)
        for (int64_t i = 0; i < columns; i++)
            model[out][row][i] = model[a][row][i] - model[b][row][i];
    ck_assert_ok(clatch_binary(test_stream(), CLATCH_OP_SUBTRACT, tensors[out]->view,
                               tensors[a]->view, tensors[b]->view));
}

/* This one joins no chain. */
static void add_up(int64_t out, int64_t x)
{
    for (int row = 0; row < ROWS; row++)
        for (int64_t i = 0; i < columns; i++)
            model[out][row][i] = model[x][row][i] + (i ? model[out][row][i - 1] : 0);
    ck_assert_ok(clatch_cumulative_sum(test_stream(), tensors[out]->view, tensors[x]->view, 1));
}

static void record_any(struct random *random)
{
    const int64_t out = random_below(random, TENSORS), kind = random_below(random, 5);
    const int64_t other = (out + 1 + random_below(random, TENSORS - 1)) % TENSORS;
    if (kind == 0) {
        add_up(out, other);
    } else if (kind == 1) {
        subtract(out, out, other);
    } else {
        move_rows(TENSORS, other, kind == 2);
        subtract(out, TENSORS, out);
    }
}

/* Returns the launches that were saved, in the case's two runs. */
static int64_t check_layers(int seed)
{
    columns = seed % 5 ? 64 : MOST_COLUMNS;
    if (!case_begin(ROWS * columns * LAYERS * OPS_OF_A_LAYER, "layers of small ops, seed %d", seed))
        return 0;
    const struct shape shape = SHAPE(ROWS, columns);
    indices = case_values("indices", CLATCH_I32, SHAPE(ROWS), order);
    for (int t = 0; t < TENSORS; t++) {
        tensors[t] = case_input("x", FORM(I32(DENSE)), shape, 1000);
        for (int64_t i = 0; i < ROWS * columns; i++)
            model[t][i / columns][i % columns] = (uint32_t)(int32_t)tensor_get(tensors[t], i);
    }
    begin_recording();
    for (int layer = 0; layer < LAYERS; layer++) {
        struct random same = *case_random();
        tensors[TENSORS] = case_temporary("moved", CLATCH_I32, shape);
        for (int i = 0; i < OPS_OF_A_LAYER; i++)
            record_any(&same);
    }
    for (int t = 0; t < TENSORS; t++)
        for (int64_t i = 0; i < ROWS * columns; i++)
            tensor_expect(tensors[t], i,
                          bounded_exact((int32_t)model[t][i / columns][i % columns]));
    clatch_graph *graph = NULL;
    ck_assert_ok(clatch_graph_end(test_stream(), &graph));
    const uint64_t unjoined = clatch_device_counter(test_device(), CLATCH_COUNTER_KERNEL_LAUNCHES) +
                              2 * clatch_graph_op_count(graph);
    CASE_RUN(clatch_graph_launch(graph));
    clatch_graph_release(graph);
    return (int64_t)(unjoined -
                     clatch_device_counter(test_device(), CLATCH_COUNTER_KERNEL_LAUNCHES));
}

START_TEST(small_ops_keep_their_order)
{
    const int seeds = cases_include_large() ? 30 : 10;
    int64_t saved = 0;
    for (int seed = 0; seed < seeds; seed++)
        saved += check_layers(seed);
    if (test_device_has_tier("mma"))
        ck_assert_int_ge(saved, seeds * LAYERS * OPS_OF_A_LAYER / 2);
}
END_TEST

/* tests/opencl/first_run.sh runs this with an empty cache. */
START_TEST(a_graph_of_many_kernels)
{
    static const clatch_op ops[] = {CLATCH_OP_ADD, CLATCH_OP_SUBTRACT, CLATCH_OP_MULTIPLY,
                                    CLATCH_OP_SWIGLU};
    const struct form forms[] = {F32(DENSE), F16(DENSE), BF16(DENSE)};
    const struct shape shape = SHAPE(ROWS, 64);
    if (!case_begin(shape_count(&shape), "many kernels"))
        return;
    struct test_tensor *a = case_input("a", forms[0], shape, 1),
                       *b = case_input("b", forms[0], shape, 1);
    struct test_tensor *outs[COUNT_OF(ops) * COUNT_OF(forms)];
    for (size_t i = 0; i < COUNT_OF(outs); i++)
        outs[i] = case_output("out", forms[i / COUNT_OF(ops)], shape);
    begin_recording();
    for (size_t i = 0; i < COUNT_OF(outs); i++)
        record_op(ops[i % COUNT_OF(ops)], outs[i], a, b);
    run_recording_of(COUNT_OF(outs));
}
END_TEST

void add_chain_tests(Suite *suite)
{
    ADD_TEST(suite, small_ops_keep_their_order);
    ADD_TEST(suite, a_graph_of_many_kernels);
}
