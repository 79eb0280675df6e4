/* Each public call on tensors, streams, events, graphs and groups, with random arguments. */
#include "faults/misuse/world.h"

static char host_data[1 << 15];

static clatch_status transfer(bool writes, bool is_async)
{
    clatch_tensor *tensor = any_tensor();
    const size_t bytes = rarely() ? (size_t)any_number(9) : clatch_tensor_byte_count(tensor);
    void *data = rarely() || bytes > sizeof host_data ? NULL : host_data;
    for (size_t i = 0; i < 64; i++)
        host_data[i] = (char)pick(256);
    clatch_stream *stream = any_stream();
    if (!is_async)
        return writes ? clatch_tensor_write(stream, tensor, data, bytes)
                      : clatch_tensor_read(stream, tensor, data, bytes);
    const clatch_status status = writes ? clatch_tensor_write_async(stream, tensor, data, bytes)
                                        : clatch_tensor_read_async(stream, tensor, data, bytes);
    /* The next transfer uses the same host memory. */
    return status == CLATCH_OK ? clatch_stream_synchronize(stream) : status;
}

static const clatch_input *any_inputs(void)
{
    static clatch_input inputs[3];
    for (int i = 0; i < 3; i++) {
        inputs[i] = pick(4)   ? clatch_input_tensor(any_tensor())
                    : pick(2) ? clatch_input_real(any_real())
                              : clatch_input_integer(any_number(4));
        if (rarely())
            inputs[i].type = any_dtype();
    }
    return rarely() ? NULL : inputs;
}

static clatch_op any_activation(void)
{
    return pick(3) ? CLATCH_OP_NONE : any_op();
}

static const clatch_gemm_options *any_gemm_options(void)
{
    static clatch_gemm_options options;
    options = (clatch_gemm_options){sizeof options,   any_real(), any_real(), optional_tensor(),
                                    any_activation(), any_int(2), any_int(2), any_int(2)};
    return any_options(&options);
}

static const clatch_rope_options *any_rope_options(void)
{
    static clatch_rope_options options;
    options = (clatch_rope_options){sizeof options, any_number(3), 1 + any_real(),
                                    any_real(),     any_real(),    optional_tensor(),
                                    any_int(2),     any_number(3), optional_tensor()};
    return any_options(&options);
}

static const clatch_attention_options *any_attention_options(void)
{
    static clatch_attention_options options;
    options = (clatch_attention_options){sizeof options,    any_real(),
                                         optional_tensor(), any_int(2),
                                         any_int(2),        any_real(),
                                         optional_tensor(), optional_tensor(),
                                         optional_tensor(), pick(4) ? 0 : any_real(),
                                         optional_tensor()};
    /* Training takes none of these. */
    if (pick(2)) {
        options.soft_cap = 0;
        options.sinks = options.slopes = options.key_rows = NULL;
    }
    return any_options(&options);
}

static const clatch_step *any_steps(void)
{
    static clatch_step steps[3];
    for (int i = 0; i < 3; i++)
        steps[i] = (clatch_step){any_op(), {any_int(2), any_int(2 + i), any_int(2)}};
    return rarely() ? NULL : steps;
}

static const clatch_experts_options *any_experts_options(void)
{
    static clatch_experts_options options;
    options =
        (clatch_experts_options){sizeof options, optional_tensor(), optional_tensor(), any_int(2)};
    return any_options(&options);
}

/* A world starts with one tensor that suits, which chance alone would too seldom pick. */
static const clatch_tensor *any_choices(void)
{
    return pick(2) ? world.tensors[1] : any_tensor();
}

static const clatch_recurrence_options *any_recurrence_options(void)
{
    static clatch_recurrence_options options;
    options = (clatch_recurrence_options){sizeof options, any_real(), NULL, any_int(5)};
    if ((options.rule != CLATCH_RECURRENCE_GATED) != rarely())
        options.terms = any_tensor();
    return any_options(&options);
}

static clatch_window any_window(void)
{
    clatch_window window = CLATCH_WINDOW_INIT;
    const bool keeps_size = pick(2);
    for (int side = 0; side < 2; side++) {
        window.padding_before[side] = keeps_size ? (int32_t)world.side - 1 : any_int(2);
        window.padding_after[side] = keeps_size ? 0 : any_int(2);
        window.stride[side] = pick(8) ? 1 : any_int(3);
        window.dilation[side] = pick(8) ? 1 : any_int(3);
    }
    return window;
}

static const clatch_conv2d_options *any_conv_options(void)
{
    static clatch_conv2d_options options;
    options = (clatch_conv2d_options){sizeof options,   optional_tensor(),
                                      any_window(),     pick(4) ? 1 : any_number(3),
                                      any_activation(), any_int(2)};
    return any_options(&options);
}

static const clatch_pool2d_options *any_pool_options(void)
{
    static clatch_pool2d_options options;
    options = (clatch_pool2d_options){sizeof options, any_window(), any_int(2)};
    return any_options(&options);
}

static const clatch_slide *any_slides(void)
{
    static clatch_slide slides[CLATCH_MAX_RANK];
    for (int axis = 0; axis < CLATCH_MAX_RANK; axis++) {
        const clatch_window window = any_window();
        slides[axis] = (clatch_slide){window.stride[0], window.dilation[0],
                                      window.padding_before[0], window.padding_after[0]};
    }
    return rarely() ? NULL : slides;
}

static const clatch_pad_options *any_pad_options(void)
{
    static clatch_pad_options options;
    options = (clatch_pad_options){sizeof options, {any_number(2)}, {0}, any_real(), any_int(4)};
    options.after[0] =
        pick(2) && options.before[0] != INT64_MIN ? -options.before[0] : any_number(2);
    return any_options(&options);
}

static const clatch_resize2d_options *any_resize_options(void)
{
    static clatch_resize2d_options options;
    options = (clatch_resize2d_options){sizeof options,
                                        {any_real(), any_real()},
                                        {any_real(), any_real()},
                                        any_real(),
                                        any_int(3),
                                        any_int(2),
                                        any_int(2)};
    return any_options(&options);
}

static const clatch_tensor *const *any_parts(void)
{
    static const clatch_tensor *parts[3];
    for (int i = 0; i < 3; i++)
        parts[i] = any_tensor();
    return rarely() ? NULL : parts;
}

static const char *any_equation(void)
{
    static const char *const equations[] = {
        "...",   "...,...->...", "...i,...i", "ij,jk->ik", "ii->i",
        "i->ii", "..->",         "i,j,k->",   "",          NULL};
    return equations[pick(COUNT_OF(equations))];
}

#define STREAM_AND_OUT any_stream(), any_tensor()
#define GROUP rarely() ? NULL : world.group
#define OR_NULL(value) rarely() ? NULL : (value)

/* The call, what it makes, whether it would build many kernels, and its arguments. */
#define CALLS(CALL)                                                                                \
    CALL(tensor_create, MAKES_TENSOR, 0, any_device(), any_dtype(), any_rank(), any_shape(),       \
         any_result())                                                                             \
    CALL(tensor_create_in, MAKES_TENSOR, 0, any_device(), any_int(6), any_dtype(), any_rank(),     \
         any_shape(), any_result())                                                                \
    CALL(tensor_view, MAKES_TENSOR, 1, any_tensor(), any_dtype(), any_rank(), any_shape(),         \
         any_strides(), pick(2) ? 0 : any_number(9), any_result())                                 \
    CALL(tensor_reshape, MAKES_TENSOR, 0, any_tensor(), any_rank(), any_shape(), any_result())     \
    CALL(tensor_broadcast, MAKES_TENSOR, 1, any_tensor(), any_rank(), any_shape(), any_result())   \
    CALL(tensor_create_like, MAKES_TENSOR, 1, any_stream(), any_dtype(), any_rank(), any_shape(),  \
         any_tensor(), any_result())                                                               \
    CALL(tensor_create_result, MAKES_TENSOR, 0, any_device(), any_dtype(), any_int(3),             \
         any_result())                                                                             \
    CALL(tensor_permute, MAKES_TENSOR, 1, any_tensor(), any_axes(), any_result())                  \
    CALL(tensor_slice, MAKES_TENSOR, 1, any_tensor(), any_int(3), any_number(2), any_number(3),    \
         any_number(3), any_result())                                                              \
    CALL(tensor_map, MAKES_NOTHING, 0, STREAM_AND_OUT, any_int(8), OR_NULL(&(void *){NULL}))       \
    CALL(tensor_unmap, MAKES_NOTHING, 0, STREAM_AND_OUT)                                           \
    CALL(stream_create, MAKES_STREAM, 0, any_device(), any_result())                               \
    CALL(stream_create_timed, MAKES_STREAM, 0, any_device(), any_result())                         \
    CALL(stream_synchronize, MAKES_NOTHING, 0, any_stream())                                       \
    CALL(stream_record_event, MAKES_EVENT, 0, any_stream(), any_result())                          \
    CALL(stream_wait_event, MAKES_NOTHING, 0, any_stream(), any_event())                           \
    CALL(event_synchronize, MAKES_NOTHING, 0, any_event())                                         \
    CALL(event_query, MAKES_NOTHING, 0, any_event(), OR_NULL(&(int){0}))                           \
    CALL(event_elapsed, MAKES_NOTHING, 0, any_event(), any_event(), OR_NULL(&(double){0}))         \
    CALL(device_trim, MAKES_NOTHING, 0, any_device())                                              \
    CALL(device_set_pool_limit, MAKES_NOTHING, 0, any_device(), (uint64_t)any_number(9999))        \
    CALL(graph_begin, MAKES_NOTHING, 0, pick(3) ? NULL : any_stream())                             \
    CALL(graph_temporary, MAKES_TENSOR, 0, any_stream(), any_dtype(), any_rank(), any_shape(),     \
         any_result())                                                                             \
    CALL(graph_end, MAKES_GRAPH, 0, any_stream(), any_result())                                    \
    CALL(graph_launch, MAKES_NOTHING, 0, OR_NULL(world.graphs[pick(OTHERS)]))                      \
    CALL(binary, MAKES_NOTHING, 0, any_stream(), any_op(), any_tensor(), any_tensor(),             \
         any_tensor())                                                                             \
    CALL(copy_between, MAKES_NOTHING, 0, STREAM_AND_OUT, any_stream(), any_tensor())               \
    CALL(copy, MAKES_NOTHING, 0, STREAM_AND_OUT, any_tensor())                                     \
    CALL(fill, MAKES_NOTHING, 0, STREAM_AND_OUT, any_real())                                       \
    CALL(unary, MAKES_NOTHING, 1, any_stream(), any_op(), any_tensor(), any_tensor())              \
    CALL(elementwise, MAKES_NOTHING, 1, any_stream(), any_op(), any_tensor(), any_int(4),          \
         any_inputs())                                                                             \
    CALL(result_type, MAKES_NOTHING, 1, any_op(), any_int(4), any_inputs(),                        \
         OR_NULL(&(clatch_dtype){0}))                                                              \
    CALL(scale, MAKES_NOTHING, 1, STREAM_AND_OUT, any_tensor(), any_real(), any_real())            \
    CALL(axpy, MAKES_NOTHING, 1, STREAM_AND_OUT, any_real(), any_tensor())                         \
    CALL(concat, MAKES_NOTHING, 1, STREAM_AND_OUT, (size_t)pick(4), any_parts(), any_int(3))       \
    CALL(rms_norm, MAKES_NOTHING, 1, STREAM_AND_OUT, any_tensor(), optional_tensor(), any_real())  \
    CALL(layer_norm, MAKES_NOTHING, 1, STREAM_AND_OUT, any_tensor(), optional_tensor(),            \
         optional_tensor(), any_real())                                                            \
    CALL(softmax, MAKES_NOTHING, 1, STREAM_AND_OUT, any_tensor(), optional_tensor(), any_real())   \
    CALL(rope, MAKES_NOTHING, 1, STREAM_AND_OUT, any_tensor(), any_tensor(), any_rope_options())   \
    CALL(gather_rows, MAKES_NOTHING, 1, STREAM_AND_OUT, any_tensor(), any_tensor())                \
    CALL(scatter_rows, MAKES_NOTHING, 1, STREAM_AND_OUT, any_tensor(), any_tensor())               \
    CALL(gemm, MAKES_NOTHING, 1, STREAM_AND_OUT, any_tensor(), any_tensor(), any_gemm_options())   \
    CALL(gemv, MAKES_NOTHING, 1, STREAM_AND_OUT, any_tensor(), any_tensor(), any_gemm_options())   \
    CALL(attention, MAKES_NOTHING, 1, STREAM_AND_OUT, any_tensor(), any_tensor(), any_tensor(),    \
         any_attention_options())                                                                  \
    CALL(experts, MAKES_NOTHING, 1, STREAM_AND_OUT, any_tensor(), any_tensor(), any_choices(),     \
         any_experts_options())                                                                    \
    CALL(recurrence, MAKES_NOTHING, 1, STREAM_AND_OUT, any_tensor(), any_tensor(), any_tensor(),   \
         any_tensor(), any_tensor(), any_tensor(), any_recurrence_options())                       \
    CALL(reduce, MAKES_NOTHING, 1, any_stream(), any_int(14), any_tensor(), any_tensor(),          \
         any_int(3), any_axes())                                                                   \
    CALL(variance, MAKES_NOTHING, 1, STREAM_AND_OUT, any_tensor(), any_int(3), any_axes(),         \
         any_real())                                                                               \
    CALL(dot, MAKES_NOTHING, 1, STREAM_AND_OUT, any_tensor(), any_tensor())                        \
    CALL(cumulative_sum, MAKES_NOTHING, 1, STREAM_AND_OUT, any_tensor(), any_int(3))               \
    CALL(conv2d, MAKES_NOTHING, 1, STREAM_AND_OUT, any_tensor(), any_tensor(), any_conv_options()) \
    CALL(pool2d, MAKES_NOTHING, 1, any_stream(), any_int(3), any_tensor(), any_tensor(),           \
         any_int(4), any_int(4), any_pool_options())                                               \
    CALL(conv3d, MAKES_NOTHING, 1, STREAM_AND_OUT, any_tensor(), any_tensor(), any_slides(),       \
         any_conv_options())                                                                       \
    CALL(conv_transpose2d, MAKES_NOTHING, 1, STREAM_AND_OUT, any_tensor(), any_tensor(),           \
         any_conv_options())                                                                       \
    CALL(unfold, MAKES_NOTHING, 1, STREAM_AND_OUT, any_tensor(), any_int(3), any_shape(),          \
         any_slides())                                                                             \
    CALL(fold2d, MAKES_NOTHING, 1, STREAM_AND_OUT, any_tensor(),                                   \
         OR_NULL((clatch_window[]){any_window()}))                                                 \
    CALL(pad, MAKES_NOTHING, 1, STREAM_AND_OUT, any_tensor(), any_pad_options())                   \
    CALL(resize2d, MAKES_NOTHING, 1, STREAM_AND_OUT, any_tensor(), any_number(4), any_number(4),   \
         any_resize_options())                                                                     \
    CALL(solve_triangular, MAKES_NOTHING, 1, STREAM_AND_OUT, any_tensor(), any_tensor(), NULL)     \
    CALL(sinkhorn, MAKES_NOTHING, 1, STREAM_AND_OUT, any_tensor(), (int32_t)pick(5) - 1,           \
         any_real())                                                                               \
    CALL(determinant, MAKES_NOTHING, 1, STREAM_AND_OUT, any_tensor())                              \
    CALL(cumulative_product, MAKES_NOTHING, 1, STREAM_AND_OUT, any_tensor(), any_int(3))           \
    CALL(combine_rows, MAKES_NOTHING, 1, any_stream(), any_int(4), any_tensor(), any_tensor(),     \
         any_tensor(), any_tensor())                                                               \
    CALL(sample, MAKES_NOTHING, 1, STREAM_AND_OUT, any_tensor(), any_tensor(), NULL)               \
    CALL(einsum, MAKES_NOTHING, 1, STREAM_AND_OUT, any_equation(), (size_t)pick(4), any_parts(),   \
         any_int(2))                                                                               \
    CALL(dft, MAKES_NOTHING, 1, STREAM_AND_OUT, any_tensor(),                                      \
         OR_NULL(((clatch_dft_options[]){                                                          \
             {sizeof(clatch_dft_options), any_number(6), any_int(3), any_int(2), any_int(2)}})))   \
    CALL(group_norm, MAKES_NOTHING, 1, STREAM_AND_OUT, any_tensor(), any_number(3),                \
         optional_tensor(), optional_tensor(), any_real())                                         \
    CALL(pool3d, MAKES_NOTHING, 1, any_stream(), any_int(3), any_tensor(), any_tensor(),           \
         OR_NULL(((int32_t[]){any_int(3), 1, 1})), any_slides(), any_pool_options())               \
    CALL(conv_transpose3d, MAKES_NOTHING, 1, STREAM_AND_OUT, any_tensor(), any_tensor(),           \
         any_slides(), any_conv_options())                                                         \
    CALL(rotate, MAKES_NOTHING, 1, STREAM_AND_OUT, any_tensor(), any_tensor(), any_rope_options()) \
    CALL(formula, MAKES_NOTHING, 1, STREAM_AND_OUT, (int)pick(4), any_inputs(), (int)pick(4),      \
         any_steps())                                                                              \
    CALL(moments, MAKES_NOTHING, 1, STREAM_AND_OUT, any_tensor(), any_tensor())                    \
    CALL(cross_entropy, MAKES_NOTHING, 1, STREAM_AND_OUT, optional_tensor(), any_tensor(),         \
         any_choices(), optional_tensor())                                                         \
    CALL(filter_gradient, MAKES_NOTHING, 1, STREAM_AND_OUT, any_tensor(), any_tensor(),            \
         any_conv_options())                                                                       \
    CALL(pool2d_gradient, MAKES_NOTHING, 1, any_stream(), any_int(3), any_tensor(), any_tensor(),  \
         optional_tensor(), any_int(4), any_int(4), any_pool_options())                            \
    CALL(group_elementwise, MAKES_NOTHING, 1, GROUP, any_stream(), any_op(), any_tensor(),         \
         any_int(4), any_inputs())                                                                 \
    CALL(group_gemm, MAKES_NOTHING, 1, GROUP, STREAM_AND_OUT, any_tensor(), any_tensor(),          \
         any_gemm_options())                                                                       \
    CALL(group_conv2d, MAKES_NOTHING, 1, GROUP, STREAM_AND_OUT, any_tensor(), any_tensor(),        \
         any_conv_options())                                                                       \
    CALL(group_set_shares, MAKES_NOTHING, 1, GROUP, any_int(3), (size_t)pick(3),                   \
         (double[]){any_real(), any_real()})

#define DEFINE(name, result, needs_builds, ...) \
    static clatch_status call_##name(void)      \
    {                                           \
        return clatch_##name(__VA_ARGS__);      \
    }
CALLS(DEFINE)

static clatch_status call_write(void)
{
    return transfer(true, false);
}

static clatch_status call_read(void)
{
    return transfer(false, false);
}

static clatch_status call_write_async(void)
{
    return transfer(true, true);
}

static clatch_status call_read_async(void)
{
    return transfer(false, true);
}

#define ENTRY(name, result, needs_builds, ...) {"clatch_" #name, call_##name, result, needs_builds},
const struct call calls[] = {{"clatch_tensor_write", call_write, MAKES_NOTHING, false},
                             {"clatch_tensor_read", call_read, MAKES_NOTHING, false},
                             {"clatch_tensor_write_async", call_write_async, MAKES_NOTHING, false},
                             {"clatch_tensor_read_async", call_read_async, MAKES_NOTHING, false},
                             CALLS(ENTRY)};
const int call_count = COUNT_OF(calls);
