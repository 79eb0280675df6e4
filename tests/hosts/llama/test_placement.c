/* Nodes that work in place, under ggml's scheduler: each kind of writer, wherever its root, the
 * writer itself and its reader end up. ggml's CPU alone gives the expected values. */
#include "fixture.h"

#include <errno.h>
#include <math.h>
#include <unistd.h>

enum {
    COLUMNS = 8,
    ROWS = 4,
    COUNT = COLUMNS * ROWS,
    GRAPH_SIZE = 64
};

enum writer {
    SET,
    ACCUMULATE,
    CLAMP,
    FILL,
    SET_ROWS,
    COPY_TO_VIEW,
    ADD,
    ADD_OWN_ROW,
    SQUARE,
    NORMALISE_VIEW,
    /* Clatch has no translation for these. */
    CUSTOM_ON_VIEW,
    CUSTOM,
    WRITER_COUNT,
};

enum root {
    CLAIMED_NODE,
    DECLINED_NODE,
    NODE_TIED_TO_CPU,
    NODE_WITH_CPU_WEIGHTS,
    INPUT,
    KEPT_ON_DEVICE,
    KEPT_ON_CPU,
    ROOT_COUNT,
};

enum tie {
    FREE,
    TIED_TO_DEVICE,
    TIED_TO_CPU,
    TIE_COUNT
};

struct scenario {
    enum writer writer;
    enum root root;
    enum tie tie;
    bool reads_on_cpu, reads_through_view;
};

/* Tensors that have their memory before the graph is built. */
struct kept {
    struct ggml_tensor *weights, *state, *row, *row_index;
};

static struct ggml_tensor *write_in_place(struct ggml_context *nodes, enum writer writer,
                                          struct ggml_tensor *root, const struct kept *kept)
{
    struct ggml_tensor *row = kept->row;
    const size_t row_bytes = root->nb[1];
    switch (writer) {
    case SET:
        return ggml_set_1d_inplace(nodes, root, row, row_bytes);
    case ACCUMULATE:
        return ggml_acc_inplace(nodes, root, row, row_bytes, root->nb[2], root->nb[3], 4);
    case CLAMP:
#if HOST_IS_GGML_1
        return ggml_clamp_inplace(nodes, root, 0.5F, 0.75F);
#else
        return ggml_clamp(nodes, root, 0.5F, 0.75F);
#endif
    case FILL:
        return ggml_fill_inplace(nodes, root, 7);
    case SET_ROWS:
        return ggml_set_rows(nodes, root, row, kept->row_index);
    case COPY_TO_VIEW:
        return ggml_cpy(nodes, row, ggml_view_1d(nodes, root, COLUMNS, row_bytes));
    case ADD:
        return ggml_add_inplace(nodes, root, row);
    case ADD_OWN_ROW:
        return ggml_add_inplace(nodes, ggml_view_1d(nodes, root, COLUMNS, 0),
                                ggml_view_1d(nodes, root, COLUMNS, row_bytes / 2));
    case SQUARE:
        return ggml_sqr_inplace(nodes, root);
    case NORMALISE_VIEW:
        return ggml_norm_inplace(nodes, ggml_view_2d(nodes, root, COLUMNS, 2, row_bytes, row_bytes),
                                 1e-5F);
    case CUSTOM_ON_VIEW:
        return add_one_on_cpu(nodes, ggml_view_2d(nodes, root, COLUMNS, 2, row_bytes, row_bytes),
                              true);
    default:
        return add_one_on_cpu(nodes, root, true);
    }
}

static struct ggml_tensor *make_root(struct ggml_context *nodes, enum root root,
                                     struct ggml_tensor *x, const struct kept *kept)
{
    switch (root) {
    case CLAIMED_NODE:
    case NODE_TIED_TO_CPU:
        return ggml_scale(nodes, x, 2);
    case DECLINED_NODE:
        return add_one_on_cpu(nodes, x, false);
    case NODE_WITH_CPU_WEIGHTS:
        return ggml_add(nodes, x, kept->weights);
    case INPUT:
        return x;
    default:
        return kept->state;
    }
}

static void set_wave(struct ggml_tensor *tensor, float phase)
{
    float values[COUNT];
    for (int index = 0; index < COUNT; index++)
        values[index] = sinf(phase + (float)index);
    ggml_backend_tensor_set(tensor, values, 0, ggml_nbytes(tensor));
}

static ggml_backend_buffer_t keep(struct ggml_tensor *tensor, ggml_backend_t owner)
{
    ggml_backend_buffer_t memory = ggml_backend_alloc_buffer(owner, ggml_nbytes(tensor));
    ck_assert_int_eq(
        ggml_backend_tensor_alloc(memory, tensor, ggml_backend_buffer_get_base(memory)),
        GGML_STATUS_SUCCESS);
    return memory;
}

static void tie(ggml_backend_sched_t scheduler, struct ggml_tensor *node, ggml_backend_t owner)
{
    ggml_backend_sched_set_tensor_backend(scheduler, node, owner);
}

/* Runs the graph twice, as kept state and recordings carry over. `offloaded` stands for the device,
 * and may be the CPU. */
static enum ggml_status run(const struct scenario *scenario, ggml_backend_t offloaded, float *out)
{
    ggml_backend_t backends[] = {offloaded, cpu};
    const int backend_count = offloaded == cpu ? 1 : 2;
    ggml_backend_sched_t scheduler =
        ggml_backend_sched_new(backends, NULL, backend_count, GRAPH_SIZE, false, false);
    struct ggml_context *nodes = new_context();
    const struct kept kept = {
        ggml_new_tensor_1d(nodes, GGML_TYPE_F32, COLUMNS),
        ggml_new_tensor_2d(nodes, GGML_TYPE_F32, COLUMNS, ROWS),
        ggml_new_tensor_1d(nodes, GGML_TYPE_F32, COLUMNS),
        ggml_new_tensor_1d(nodes, GGML_TYPE_I32, 1),
    };
    ggml_backend_buffer_t buffers[] = {
        keep(kept.weights, cpu),
        keep(kept.state, scenario->root == KEPT_ON_DEVICE ? offloaded : cpu),
        keep(kept.row, offloaded),
        keep(kept.row_index, offloaded),
    };
    ggml_backend_buffer_set_usage(buffers[0], GGML_BACKEND_BUFFER_USAGE_WEIGHTS);
    set_wave(kept.weights, 1);
    set_wave(kept.state, 2);
    set_wave(kept.row, 3);
    ggml_backend_tensor_set(kept.row_index, &(int32_t){2}, 0, sizeof(int32_t));

    struct ggml_tensor *x = ggml_new_tensor_2d(nodes, GGML_TYPE_F32, COLUMNS, ROWS);
    ggml_set_input(x);
    struct ggml_tensor *first = ggml_scale(nodes, x, 3);
    struct ggml_tensor *root =
        make_root(nodes, scenario->root, scenario->root == INPUT ? x : first, &kept);
    struct ggml_tensor *writer = write_in_place(nodes, scenario->writer, root, &kept);
    struct ggml_tensor *seen = scenario->reads_through_view
                                   ? ggml_reshape_1d(nodes, writer, ggml_nelements(writer))
                                   : writer;
    struct ggml_tensor *result = ggml_scale(nodes, seen, 5);
    ggml_set_output(result);
    struct ggml_cgraph *graph = ggml_new_graph_custom(nodes, GRAPH_SIZE, false);
    ggml_build_forward_expand(graph, first);
    ggml_build_forward_expand(graph, result);

    tie(scheduler, first, offloaded);
    if (scenario->root == NODE_TIED_TO_CPU)
        tie(scheduler, root, cpu);
    if (scenario->tie != FREE)
        tie(scheduler, writer, scenario->tie == TIED_TO_CPU ? cpu : offloaded);
    tie(scheduler, result, scenario->reads_on_cpu ? cpu : offloaded);
    ck_assert(ggml_backend_sched_alloc_graph(scheduler, graph));

    enum ggml_status status = GGML_STATUS_SUCCESS;
    for (int round = 0; round < 2 && status == GGML_STATUS_SUCCESS; round++) {
        set_wave(x, (float)round);
        status = ggml_backend_sched_graph_compute(scheduler, graph);
        ggml_backend_tensor_get(result, out + round * COUNT, 0, ggml_nbytes(result));
    }
    ggml_backend_sched_free(scheduler);
    for (size_t index = 0; index < sizeof buffers / sizeof(ggml_backend_buffer_t); index++)
        ggml_backend_buffer_free(buffers[index]);
    ggml_free(nodes);
    return status;
}

/* The scheduler would copy the view before the writer has run, which no backend can mend. */
static bool must_be_refused(const struct scenario *scenario)
{
    return (scenario->root == CLAIMED_NODE || scenario->root == KEPT_ON_DEVICE) &&
           scenario->tie == TIED_TO_CPU && scenario->reads_on_cpu && scenario->reads_through_view;
}

static void check(const struct scenario *scenario)
{
    char name[96];
    (void)snprintf(name, sizeof name, "writer %d, root %d, tie %d, reader on the %s%s",
                   scenario->writer, scenario->root, scenario->tie,
                   scenario->reads_on_cpu ? "CPU" : "device",
                   scenario->reads_through_view ? ", through a view" : "");
    float expected[2 * COUNT] = {0};
    float actual[2 * COUNT] = {0};
    ck_assert_int_eq(run(scenario, cpu, expected), GGML_STATUS_SUCCESS);
    errors = 0;
    const enum ggml_status status = run(scenario, backend, actual);
    if (must_be_refused(scenario)) {
        ck_assert_msg(status == GGML_STATUS_FAILED && errors == 1, "%s was not refused", name);
        return;
    }
    ck_assert_msg(status == GGML_STATUS_SUCCESS && errors == 0, "%s failed", name);
    for (int index = 0; index < 2 * COUNT; index++)
        if (!(fabsf(actual[index] - expected[index]) <= 1e-5F))
            ck_abort_msg("%s: %g, not %g, at %d", name, actual[index], expected[index], index);
}

START_TEST(a_writer_works_wherever_its_root_is)
{
    struct scenario scenario = {.tie = _i};
    for (scenario.writer = 0; scenario.writer < WRITER_COUNT; scenario.writer++)
        for (scenario.root = 0; scenario.root < ROOT_COUNT; scenario.root++)
            for (int reader = 0; reader < 4; reader++) {
                scenario.reads_on_cpu = reader & 1;
                scenario.reads_through_view = reader & 2;
                check(&scenario);
            }
}
END_TEST

/* The kernel refuses to write through an address that allows no access. */
static bool can_be_written(void *address)
{
    int ends[2];
    ck_assert_int_eq(pipe(ends), 0);
    ck_assert_int_eq(write(ends[1], "x", 1), 1);
    const bool written = read(ends[0], address, 1) == 1;
    ck_assert(written || errno == EFAULT);
    close(ends[0]);
    close(ends[1]);
    return written;
}

START_TEST(no_address_of_a_buffer_reaches_memory)
{
    const size_t size = 16 << 20;
    buffer = ggml_backend_alloc_buffer(backend, size);
    char *base = ggml_backend_buffer_get_base(buffer);
    for (size_t offset = 0; offset < size; offset += size / 64)
        ck_assert(!can_be_written(base + offset));
    ck_assert(!can_be_written(base + size - 1));
}
END_TEST

TCase *placement_tests(void)
{
    TCase *cases = new_case("placement");
    tcase_add_loop_test(cases, a_writer_works_wherever_its_root_is, 0, TIE_COUNT);
    tcase_add_test(cases, no_address_of_a_buffer_reaches_memory);
    return cases;
}
