/* What each workload asks of the library. */
#include "base/error.h"
#include "cli/training.h"

static clatch_status elementwise(clatch_stream *stream, clatch_op op, clatch_tensor *const *t)
{
    if (clatch_op_arity(op) == 1)
        return clatch_unary(stream, op, t[0], t[1]);
    if (!t[2])
        return clatch_binary(stream, op, t[0], t[0], t[1]);
    if (!t[3])
        return clatch_binary(stream, op, t[0], t[1], t[2]);
    const clatch_input inputs[] = {clatch_input_tensor(t[1]), clatch_input_tensor(t[2]),
                                   clatch_input_tensor(t[3])};
    return clatch_elementwise(stream, op, t[0], 3, inputs);
}

/* sigmoid(a * 1.7) * b */
static clatch_status formula(clatch_stream *stream, clatch_tensor *const *t)
{
    const clatch_input inputs[] = {clatch_input_tensor(t[1]), clatch_input_tensor(t[2]),
                                   clatch_input_real(1.7)};
    const clatch_step steps[] = {
        {CLATCH_OP_MULTIPLY, {0, 2}}, {CLATCH_OP_SIGMOID, {3}}, {CLATCH_OP_MULTIPLY, {4, 1}}};
    return clatch_formula(stream, t[0], 3, inputs, 3, steps);
}

static clatch_status reduce(const struct workload *workload, clatch_stream *stream,
                            clatch_tensor *const *t)
{
    int axes[OPERAND_MAX_RANK], count = 0;
    for (int axis = 0; axis < operand_rank(&workload->operands[1]); axis++)
        if (workload->operands[0].shape[axis] <= 1)
            axes[count++] = axis;
    if (workload->call == CALL_VARIANCE)
        return clatch_variance(stream, t[0], t[1], count, axes, 1);
    return clatch_reduce(stream, workload->options.reduction, t[0], t[1], count, axes);
}

static clatch_status with_scalar(clatch_stream *stream, clatch_op op, clatch_tensor *out,
                                 const clatch_tensor *x, double scalar)
{
    const clatch_input inputs[] = {clatch_input_tensor(x), clatch_input_real(scalar)};
    return clatch_elementwise(stream, op, out, 2, inputs);
}

static clatch_status composed_norm(clatch_stream *stream, clatch_tensor *const *t)
{
    clatch_tensor *out = t[0], *x = t[1], *weight = t[2], *squares = t[3], *factors = t[4];
    TRY(with_scalar(stream, CLATCH_OP_POW, squares, x, 2));
    TRY(clatch_reduce(stream, CLATCH_REDUCE_MEAN, factors, squares, 1, (const int[]){-1}));
    TRY(with_scalar(stream, CLATCH_OP_ADD, factors, factors, NORM_EPSILON));
    TRY(clatch_unary(stream, CLATCH_OP_RSQRT, factors, factors));
    TRY(clatch_binary(stream, CLATCH_OP_MULTIPLY, out, x, factors));
    return clatch_binary(stream, CLATCH_OP_MULTIPLY, out, out, weight);
}

static clatch_status feed_forward(clatch_stream *stream, clatch_tensor *const *t)
{
    clatch_tensor *out = t[0], *x = t[1], *residual = t[2], *norm_weight = t[3];
    clatch_tensor *gate_weight = t[4], *up_weight = t[5], *down_weight = t[6];
    clatch_tensor *sum = t[7], *normed = t[8], *gate = t[9], *up = t[10], *gated = t[11],
                  *down = t[12];
    clatch_gemm_options by_rows = CLATCH_GEMM_OPTIONS_INIT;
    by_rows.transpose_b = 1;
    TRY(clatch_binary(stream, CLATCH_OP_ADD, sum, x, residual));
    TRY(clatch_rms_norm(stream, normed, sum, norm_weight, NORM_EPSILON));
    TRY(clatch_gemm(stream, gate, normed, gate_weight, &by_rows));
    TRY(clatch_gemm(stream, up, normed, up_weight, &by_rows));
    TRY(clatch_binary(stream, CLATCH_OP_SWIGLU, gated, gate, up));
    TRY(clatch_gemm(stream, down, gated, down_weight, &by_rows));
    return clatch_binary(stream, CLATCH_OP_ADD, out, down, sum);
}

static clatch_status pad(const struct workload *workload, clatch_stream *stream,
                         clatch_tensor *const *t)
{
    clatch_pad_options options = CLATCH_PAD_OPTIONS_INIT;
    options.padding = workload->options.padding;
    for (int axis = 0; axis < OPERAND_MAX_RANK; axis++)
        options.before[axis] = options.after[axis] =
            (workload->operands[0].shape[axis] - workload->operands[1].shape[axis]) / 2;
    return clatch_pad(stream, t[0], t[1], &options);
}

static const clatch_window strided_window = {{2, 2}, {1, 1}, {1, 1}, {1, 1}};

static clatch_status conv_transpose(clatch_stream *stream, clatch_tensor *const *t)
{
    clatch_conv2d_options options = CLATCH_CONV2D_OPTIONS_INIT;
    options.window = strided_window;
    options.bias = t[3];
    return clatch_conv_transpose2d(stream, t[0], t[1], t[2], &options);
}

static clatch_status on_volumes(enum call call, clatch_stream *stream, clatch_tensor *const *t)
{
    const clatch_slide depth = {2, 1, 1, 1};
    clatch_tensor *views[3] = {NULL};
    clatch_status status = CLATCH_OK;
    for (int i = 0; i < 3 && t[i] && status == CLATCH_OK; i++)
        status = clatch_tensor_broadcast(t[i], 5, (const int64_t[]){1, 1, 1, 1, 1}, &views[i]);
    if (status == CLATCH_OK)
        status = call == CALL_POOL3D
                     ? clatch_pool3d(stream, CLATCH_POOL_MEAN, views[0], views[1],
                                     (const int32_t[]){3, 3, 3}, &depth, NULL)
                     : (call == CALL_CONV3D ? clatch_conv3d : clatch_conv_transpose3d)(
                           stream, views[0], views[1], views[2], &depth, NULL);
    for (int i = 0; i < 3; i++)
        clatch_tensor_release(views[i]);
    return status;
}

static clatch_status resize(const struct workload *workload, clatch_stream *stream,
                            clatch_tensor *const *t)
{
    clatch_resize2d_options options = CLATCH_RESIZE2D_OPTIONS_INIT;
    options.filter = workload->options.filter;
    options.antialias = 1;
    const struct operand *out = &workload->operands[0];
    return clatch_resize2d(stream, t[0], t[1], operand_length(out, -2), operand_length(out, -1),
                           &options);
}

/* Those on images and matrices, selections, draws and cells. */
static clatch_status call_rarer_op(const struct workload *workload, clatch_stream *stream,
                                   clatch_tensor *const *t)
{
    union call_options options = workload->options;
    switch (workload->call) {
    case CALL_CONV2D:
        options.conv.bias = t[3];
        return clatch_conv2d(stream, t[0], t[1], t[2], &options.conv);
    case CALL_POOL2D:
        return clatch_pool2d(stream, options.pool.pooling, t[0], t[1], options.pool.length,
                             options.pool.length, &options.pool.options);
    case CALL_FOLD2D:
        return clatch_fold2d(stream, t[0], t[1], &strided_window);
    case CALL_CONV_TRANSPOSE2D:
        return conv_transpose(stream, t);
    case CALL_CONV3D:
    case CALL_CONV_TRANSPOSE3D:
    case CALL_POOL3D:
        return on_volumes(workload->call, stream, t);
    case CALL_RESIZE2D:
        return resize(workload, stream, t);
    case CALL_SOLVE_TRIANGULAR:
        return clatch_solve_triangular(stream, t[0], t[1], t[2],
                                       &(clatch_solve_options){sizeof(clatch_solve_options), 0, 1});
    case CALL_SINKHORN:
        return clatch_sinkhorn(stream, t[0], t[1], 9, NORM_EPSILON);
    case CALL_DETERMINANT:
        return clatch_determinant(stream, t[0], t[1]);
    case CALL_COMBINE_ROWS:
        return clatch_combine_rows(stream, options.op, t[0], t[1], t[2], t[3]);
    case CALL_NONZERO:
        return clatch_nonzero(stream, t[0], t[1], t[2]);
    case CALL_UNIQUE_ROWS:
        return clatch_unique_rows(
            stream, t[2], t[3], t[1],
            &(clatch_unique_options){sizeof(clatch_unique_options), .classes = t[0]});
    case CALL_SUPPRESS_BOXES:
        return clatch_suppress_boxes(stream, t[0], t[1], t[2], NULL);
    case CALL_RANDOM:
        TRY(clatch_fill(stream, t[1], -17));
        return clatch_random(stream, options.distribution, t[0], t[1]);
    case CALL_RUN_CELLS:
        return clatch_run_cells(
            stream, t[0], t[1], t[2], t[3], t[4],
            &(clatch_cell_options){sizeof(clatch_cell_options), .cell = options.cell});
    case CALL_SAMPLE:
        return clatch_sample(stream, t[0], t[1], t[2],
                             &(clatch_sample_options){sizeof(clatch_sample_options), options.filter,
                                                      CLATCH_PAD_REFLECT,
                                                      CLATCH_COORDINATES_EDGES});
    case CALL_POOL_REGIONS:
        return clatch_pool_regions(
            stream, t[0], t[1], t[2], t[3], workload->operands[0].shape[2],
            workload->operands[0].shape[3],
            &(clatch_region_options){sizeof(clatch_region_options), 1, .samples = 2});
    case CALL_DEFORM_CONV2D:
        return clatch_deform_conv2d(stream, t[0], t[1], t[2], t[3], t[4], NULL);
    default:
        return call_training_op(workload->call, stream, t);
    }
}

clatch_status workload_call(const struct workload *workload, clatch_stream *stream,
                            clatch_tensor *const *t)
{
    union call_options options = workload->options;
    switch (workload->call) {
    case CALL_FILL:
        return clatch_fill(stream, t[0], -2.7);
    case CALL_COPY:
        return clatch_copy(stream, t[0], t[1]);
    case CALL_CONCAT:
        return clatch_concat(stream, t[0], 2, (const clatch_tensor *const[]){t[1], t[2]}, -1);
    case CALL_PAD:
        return pad(workload, stream, t);
    case CALL_UNFOLD:
        return clatch_unfold(stream, t[0], t[1], 1,
                             (const int64_t[]){operand_length(&workload->operands[0], -1)},
                             &(clatch_slide){2, 1, 1, 1});
    case CALL_GATHER_ROWS:
        return clatch_gather_rows(stream, t[0], t[1], t[2]);
    case CALL_SCATTER_ROWS:
        return clatch_scatter_rows(stream, t[0], t[1], t[2]);
    case CALL_ELEMENTWISE:
        return elementwise(stream, options.op, t);
    case CALL_SCALE:
        return clatch_scale(stream, t[0], t[1], -1.7, 0.3);
    case CALL_FORMULA:
        return formula(stream, t);
    case CALL_AXPY:
        return clatch_axpy(stream, t[0], -1.7, t[1]);
    case CALL_REDUCE:
    case CALL_VARIANCE:
        return reduce(workload, stream, t);
    case CALL_DOT:
        return clatch_dot(stream, t[0], t[1], t[2]);
    case CALL_CUMULATIVE_SUM:
        return clatch_cumulative_sum(stream, t[0], t[1], options.axis);
    case CALL_CUMULATIVE_PRODUCT:
        return clatch_cumulative_product(stream, t[0], t[1], -1);
    case CALL_TOP_K:
        return clatch_top_k(stream, t[2], t[0], t[1], workload->operands[0].shape[1], NULL);
    case CALL_RMS_NORM:
        return clatch_rms_norm(stream, t[0], t[1], t[2], NORM_EPSILON);
    case CALL_LAYER_NORM:
        return clatch_layer_norm(stream, t[0], t[1], t[2], t[3], NORM_EPSILON);
    case CALL_SOFTMAX:
        return clatch_softmax(stream, t[0], t[1], t[2], 1.5);
    case CALL_ROPE:
        options.rope.divisors = t[3];
        options.rope.components = t[4];
        return clatch_rope(stream, t[0], t[1], t[2], &options.rope);
    case CALL_GROUP_NORM:
        return clatch_group_norm(stream, t[0], t[1], 3, t[2], t[3], NORM_EPSILON);
    case CALL_ROTATE:
        return clatch_rotate(stream, t[0], t[1], t[2], NULL);
    case CALL_PACK_WEIGHTS:
        TRY(clatch_pack_weights(stream, t[4], t[1], t[2], t[3]));
        return clatch_copy(stream, t[0], t[4]);
    case CALL_EINSUM:
        return clatch_einsum(stream, t[0], "bij,kjb->ik", 2, (const clatch_tensor *[]){t[1], t[2]},
                             CLATCH_PRECISION_EXACT);
    case CALL_DFT:
        return clatch_dft(stream, t[0], t[1],
                          &(clatch_dft_options){sizeof(clatch_dft_options),
                                                workload->operands[0].shape[1], .axis = 1});
    case CALL_GEMM:
        options.gemm.bias = t[3];
        return clatch_gemm(stream, t[0], t[1], t[2], &options.gemm);
    case CALL_GEMV:
        options.gemm.bias = t[3];
        return clatch_gemv(stream, t[0], t[1], t[2], &options.gemm);
    case CALL_ATTENTION:
        options.attention.mask = t[4];
        options.attention.sinks = t[5];
        options.attention.slopes = t[6];
        options.attention.key_rows = t[7];
        return clatch_attention(stream, t[0], t[1], t[2], t[3], &options.attention);
    case CALL_EXPERTS:
        return clatch_experts(stream, t[0], t[1], t[2], t[3],
                              &(clatch_experts_options){sizeof(clatch_experts_options), NULL, t[4],
                                                        options.precision});
    case CALL_RECURRENCE:
        return clatch_recurrence(stream, t[0], t[1], t[2], t[3], t[4], t[5], t[6],
                                 &(clatch_recurrence_options){sizeof(clatch_recurrence_options),
                                                              0.7, t[7], options.rule});
    case CALL_COMPOSED_NORM:
        return composed_norm(stream, t);
    case CALL_FEED_FORWARD:
        return feed_forward(stream, t);
    default:
        return call_rarer_op(workload, stream, t);
    }
}
