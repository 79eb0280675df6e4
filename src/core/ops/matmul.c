/* Matrix products, brought to the one form that backends know: out = a b^T. */
#include "base/dtype.h"
#include "core/ops/complex.h"
#include "core/ops/reduction.h"

#include <inttypes.h>

static void transpose(clatch_operand *view)
{
    layout_swap_axes(view, view->rank - 2, view->rank - 1);
}

static bool should_swap_factors(const clatch_task *task)
{
    const clatch_operand *out = &task->operands[CLATCH_OPERAND_OUT];
    if (dtype_is_quantised(task->operands[CLATCH_OPERAND_IN].dtype))
        return true;
    if (dtype_is_quantised(task->operands[CLATCH_MATMUL_B].dtype) || inner_length(out, 1) == 1)
        return false;
    return inner_length(out, 0) == 1 ||
           imaxabs(inner_stride(out, 1)) < imaxabs(inner_stride(out, 0));
}

/* out^T = b a^T is the same product. */
static void swap_factors(struct call *call)
{
    struct op *op = &call->op;
    clatch_operand *operands = op->task.operands;
    const clatch_operand a = operands[CLATCH_OPERAND_IN];
    struct storage *a_storage = op->storages[CLATCH_OPERAND_IN];
    *op_add_operand(op, CLATCH_OPERAND_IN, op->storages[CLATCH_MATMUL_B]) =
        operands[CLATCH_MATMUL_B];
    *op_add_operand(op, CLATCH_MATMUL_B, a_storage) = a;
    const clatch_tensor *a_tensor = call->tensors[CLATCH_OPERAND_IN];
    call->tensors[CLATCH_OPERAND_IN] = call->tensors[CLATCH_MATMUL_B];
    call->tensors[CLATCH_MATMUL_B] = a_tensor;
    call->names[CLATCH_OPERAND_IN] = call->names[CLATCH_MATMUL_B];
    call->names[CLATCH_MATMUL_B] = "a";
    for (int place = 0; place < op->task.operand_count; place++)
        if (op->storages[place] && place != CLATCH_OPERAND_IN && place != CLATCH_MATMUL_B)
            transpose(&operands[place]);
}

/* The output is also the addend, if it is read. */
static clatch_status set_epilogue(struct call *call, const clatch_gemm_options *options)
{
    struct op *op = &call->op;
    TRY(check_activation(options->activation));
    TRY(check_precision(options->precision));
    op->task.params.matmul = (clatch_matmul_params){.alpha = (float)options->alpha,
                                                    .beta = (float)options->beta,
                                                    .activation = options->activation,
                                                    .precision = options->precision};
    if (op->task.params.matmul.beta != 0) {
        *op_add_operand(op, CLATCH_MATMUL_ADDEND, op->storages[CLATCH_OPERAND_OUT]) =
            op->task.operands[CLATCH_OPERAND_OUT];
        call->names[CLATCH_MATMUL_ADDEND] = call->names[CLATCH_OPERAND_OUT];
        call->tensors[CLATCH_MATMUL_ADDEND] = call->tensors[CLATCH_OPERAND_OUT];
    }
    return CLATCH_OK;
}

static clatch_status put_k_last(struct call *call, int place, bool k_is_last)
{
    const char *name = call->names[place];
    clatch_operand *view = &call->op.task.operands[place];
    TRY(check_rank(call->tensors[place], name, 2));
    if (!k_is_last && dtype_is_quantised(view->dtype))
        return REFUSE("%s has type %s, whose blocks must run along K: transpose_%s must be %d",
                      name, clatch_dtype_name(view->dtype), name, place == CLATCH_MATMUL_B);
    if (!k_is_last)
        transpose(view);
    return CLATCH_OK;
}

static bool suits_matmul(const clatch_task *task)
{
    for (int place = 0; place <= CLATCH_MATMUL_B; place++)
        if (!dtype_is_float(task->operands[place].dtype) &&
            !dtype_is_quantised(task->operands[place].dtype))
            return false;
    return true;
}

/* Gives a[..., M, K] and b[..., N, K] the shape of the output, and sets K aside. */
static void spread_factor(clatch_task *task, int place, struct reduced_axis *reduced)
{
    clatch_operand *view = &task->operands[place];
    reduced->length = inner_length(view, 0);
    reduced->strides[place] = view->strides[--view->rank];
    const bool is_a = place == CLATCH_OPERAND_IN;
    layout_append_axis(view, inner_length(&task->operands[CLATCH_OPERAND_OUT], is_a ? 0 : 1), 0);
    if (!is_a)
        transpose(view);
}

static clatch_status check_plain(const clatch_gemm_options *options, const char *types)
{
    if (options->alpha != 1 || options->beta != 0 || options->bias ||
        options->activation != CLATCH_OP_NONE)
        return FAIL(CLATCH_ERROR_UNSUPPORTED,
                    "with %s, a product takes no alpha, beta, bias or activation", types);
    return CLATCH_OK;
}

static clatch_status submit_dots(struct call *call, const clatch_gemm_options *options)
{
    _Static_assert(CLATCH_MATMUL_B == CLATCH_REDUCE_FACTOR, "b stays in its place");
    clatch_task *task = &call->op.task;
    TRY(check_plain(options, "f64, integers or bool"));
    for (int place = CLATCH_OPERAND_IN; place <= CLATCH_MATMUL_B; place++)
        if (dtype_is_quantised(task->operands[place].dtype))
            return REFUSE("%s has type %s, which goes only with f32, f16 and bf16",
                          call->names[place], clatch_dtype_name(task->operands[place].dtype));
    task->kind = CLATCH_TASK_REDUCE;
    TRY(call_check_memory(call));
    struct reduced_axis reduced;
    spread_factor(task, CLATCH_OPERAND_IN, &reduced);
    spread_factor(task, CLATCH_MATMUL_B, &reduced);
    task->batch_rank += 2;
    TRY(set_reduction(call, CLATCH_REDUCE_SUM, reduced.length, 0));
    return send_reduction(call, &reduced);
}

static clatch_status submit_product(struct call *call, const clatch_gemm_options *options)
{
    TRY(set_epilogue(call, options));
    if (!suits_matmul(&call->op.task))
        return submit_dots(call, options);
    const clatch_dtype a = call->op.task.operands[CLATCH_OPERAND_IN].dtype,
                       b = call->op.task.operands[CLATCH_MATMUL_B].dtype;
    if (dtype_is_quantised(a) && dtype_is_quantised(b))
        return REFUSE("a has type %s and %s has type %s, but only one input may be quantised",
                      clatch_dtype_name(a), call->names[CLATCH_MATMUL_B], clatch_dtype_name(b));
    if (should_swap_factors(&call->op.task))
        swap_factors(call);
    return call_submit(call);
}

clatch_status clatch_gemm(clatch_stream *stream, clatch_tensor *c, const clatch_tensor *a,
                          const clatch_tensor *b, const clatch_gemm_options *options)
{
    API_CALL;
    clatch_gemm_options chosen = CLATCH_GEMM_OPTIONS_INIT;
    TRY(options_read(&chosen, sizeof chosen, options));
    if (has_complex(c, a, b)) {
        TRY(check_plain(&chosen, "complex numbers"));
        return multiply_complex(clatch_gemm, stream, c, a, b, &chosen);
    }
    struct call call;
    TRY(call_begin(&call, stream, CLATCH_TASK_MATMUL, TENSORS(c, a, b, chosen.bias),
                   (const char *[]){"c", "a", "b", "bias"}));
    TRY(put_k_last(&call, CLATCH_OPERAND_IN, !chosen.transpose_a));
    TRY(put_k_last(&call, CLATCH_MATMUL_B, chosen.transpose_b));
    TRY(call_fit(&call));
    return submit_product(&call, &chosen);
}

/* Makes x a matrix of one row, and the other operands matrices of one column. If they have no room
 * for that, their first axis serves: `a` cannot reach that far, so it is the same all along. */
static void vectors_to_matrices(struct op *op)
{
    const bool is_full = op->task.operands[CLATCH_OPERAND_OUT].rank == CLATCH_MAX_RANK;
    for (int place = 0; place < op->task.operand_count; place++) {
        if (op->storages[place] && is_full)
            layout_move_axis_last(&op->task.operands[place], 0);
        else if (op->storages[place])
            layout_append_axis(&op->task.operands[place], 1, 0);
    }
    op->task.batch_rank -= is_full;
    transpose(&op->task.operands[CLATCH_MATMUL_B]);
}

clatch_status clatch_gemv(clatch_stream *stream, clatch_tensor *y, const clatch_tensor *a,
                          const clatch_tensor *x, const clatch_gemm_options *options)
{
    API_CALL;
    clatch_gemm_options chosen = CLATCH_GEMM_OPTIONS_INIT;
    TRY(options_read(&chosen, sizeof chosen, options));
    if (has_complex(y, a, x)) {
        TRY(check_plain(&chosen, "complex numbers"));
        return multiply_complex(clatch_gemv, stream, y, a, x, &chosen);
    }
    struct call call;
    TRY(call_begin(&call, stream, CLATCH_TASK_MATMUL, TENSORS(y, a, x, chosen.bias),
                   (const char *[]){"y", "a", "x", "bias"}));
    TRY(put_k_last(&call, CLATCH_OPERAND_IN, !chosen.transpose_a));
    /* K is set aside until the vectors are matrices. */
    clatch_operand *matrix = &call.op.task.operands[CLATCH_OPERAND_IN];
    const int64_t k = inner_length(matrix, 0), k_stride = matrix->strides[--matrix->rank];
    memcpy(call.axes, (const char *[]){"M", "M", "K", "m"}, 4 * sizeof *call.axes);
    TRY(call_fit(&call));
    if (inner_length(&x->view, 0) != k)
        return REFUSE("a of shape %s has K = %" PRId64 ", but x has shape %s", SHAPE_TEXT(&a->view),
                      k, SHAPE_TEXT(&x->view));
    vectors_to_matrices(&call.op);
    matrix->rank--;
    layout_append_axis(matrix, k, k_stride);
    if (!tensor_count_fits(matrix))
        return REFUSE("a broadcasts to %s, which has more than 2^56 elements", SHAPE_TEXT(matrix));
    return submit_product(&call, &chosen);
}
