#include "ops/recording.h"

void begin_recording(void)
{
    ck_assert_ok(clatch_graph_begin(test_stream()));
}

void record_op(clatch_op op, struct test_tensor *out, const struct test_tensor *a,
               const struct test_tensor *b)
{
    reference_elementwise(op, out, a, b);
    ck_assert_ok(clatch_op_arity(op) == 2
                     ? clatch_binary(test_stream(), op, out->view, a->view, view_of(b))
                     : clatch_unary(test_stream(), op, out->view, a->view));
}

struct test_tensor *record_step(clatch_op op, const struct test_tensor *a,
                                const struct test_tensor *b)
{
    struct test_tensor *out = case_temporary("step", CLATCH_F32, a->shape);
    record_op(op, out, a, b);
    return out;
}

void run_recording_of(size_t op_count)
{
    clatch_graph *graph = NULL;
    ck_assert_ok(clatch_graph_end(test_stream(), &graph));
    if (clatch_graph_op_count(graph) != op_count)
        case_fail("%zu ops are left after fusion", clatch_graph_op_count(graph));
    CASE_RUN(clatch_graph_launch(graph));
    clatch_graph_release(graph);
}

struct test_tensor *record_part(const struct test_tensor *whole, int axis, int64_t first,
                                int64_t count)
{
    struct shape shape = whole->shape;
    const int64_t length = shape.lengths[axis];
    const struct shape outer = shape_without(shape, shape.rank - 1 - axis);
    const int64_t inner = whole->count / shape_count(&outer);
    shape.lengths[axis] = count;
    struct test_tensor *part = case_temporary("part", whole->form.dtype, shape);
    for (int64_t i = 0; i < part->count; i++)
        part->values[i] =
            whole->values[(i / (count * inner) * length + first) * inner + i % (count * inner)];
    clatch_tensor_release(part->view);
    ck_assert_ok(clatch_tensor_slice(whole->view, axis, first, count, 1, &part->view));
    return part;
}
