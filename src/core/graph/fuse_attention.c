/* A product, a softmax and a product become attention, which does not store the scores. */
#include "base/dtype.h"
#include "core/graph/passes.h"

#include <math.h>

/* The op of that kind whose whole output, as it is, only the first input of `reader` sees. */
static int find_source(const struct recording *recording, int reader, clatch_task_kind kind)
{
    const struct op *ops = recording->ops;
    const int index = find_private_producer(recording, reader, CLATCH_OPERAND_IN, 1);
    return index != NO_OP && ops[index].task.kind == kind &&
                   op_same_view(&ops[index], CLATCH_OPERAND_OUT, &ops[reader], CLATCH_OPERAND_IN)
               ? index
               : NO_OP;
}

enum {
    /* Beyond this, the products are faster apart. */
    LONGEST_FUSED_HEAD = 256
};

/* Attention's kernels are fast only on heads whose elements are adjacent. */
static bool is_head(const clatch_operand *view)
{
    return dtype_is_float(view->dtype) && inner_stride(view, 0) == 1 && inner_length(view, 0) > 0 &&
           inner_length(view, 0) <= LONGEST_FUSED_HEAD;
}

/* Whether the map is where(isnan(x), 0, x), which PyTorch's exporters put after the softmax. */
static bool clears_nans(const struct op *op)
{
    const clatch_map_params *map = &op->task.params.map;
    const clatch_map_step *test = &map->steps[0], *choice = &map->steps[1];
    return op->task.operand_count == 2 && map->step_count == 2 && map->constant_count == 1 &&
           dtype_is_float(op->task.operands[CLATCH_OPERAND_OUT].dtype) &&
           test->op == CLATCH_OP_ISNAN && test->a == CLATCH_OPERAND_IN &&
           test->dtype == CLATCH_F32 && choice->op == CLATCH_OP_WHERE &&
           choice->dtype == CLATCH_F32 && choice->a == CLATCH_MAP_FIRST_STEP &&
           choice->b == CLATCH_MAP_FIRST_CONSTANT && choice->c == CLATCH_OPERAND_IN &&
           map->constants[0].f32 == 0;
}

int fuse_attention(struct recording *recording, int consumer, int place)
{
    const struct op *ops = recording->ops, *mixing = &ops[consumer];
    if (place != CLATCH_OPERAND_IN || !is_bare_product(mixing) || mixing->task.batch_rank == 0 ||
        mixing->task.params.matmul.alpha != 1)
        return NO_OP;
    const int guard = find_source(recording, consumer, CLATCH_TASK_MAP);
    const bool guarded = guard != NO_OP && clears_nans(&ops[guard]);
    const int softmax = find_source(recording, guarded ? guard : consumer, CLATCH_TASK_SOFTMAX);
    const int product =
        softmax == NO_OP ? NO_OP : find_source(recording, softmax, CLATCH_TASK_MATMUL);
    if (product == NO_OP || !is_bare_product(&ops[product]))
        return NO_OP;

    /* The innermost batch axis serves as the heads. */
    const clatch_matmul_params *scoring = &ops[product].task.params.matmul;
    struct op fused;
    op_init(&fused, CLATCH_TASK_ATTENTION);
    fused.task.batch_rank = mixing->task.batch_rank - 1;
    fused.task.params.attention = (clatch_attention_params){
        .scale = scoring->alpha * ops[softmax].task.params.softmax_scale,
        .precision = scoring->precision == mixing->task.params.matmul.precision
                         ? scoring->precision
                         : CLATCH_PRECISION_EXACT,
        .clears_nans = guarded};
    take_operand(&fused, CLATCH_OPERAND_OUT, mixing, CLATCH_OPERAND_OUT);
    take_operand(&fused, CLATCH_OPERAND_IN, &ops[product], CLATCH_OPERAND_IN);
    take_operand(&fused, CLATCH_ATTENTION_K, &ops[product], CLATCH_MATMUL_B);
    take_operand(&fused, CLATCH_ATTENTION_V, mixing, CLATCH_MATMUL_B);
    if (ops[softmax].storages[CLATCH_SOFTMAX_MASK])
        take_operand(&fused, CLATCH_ATTENTION_MASK, &ops[softmax], CLATCH_SOFTMAX_MASK);
    clatch_operand *values = &fused.task.operands[CLATCH_ATTENTION_V];
    layout_swap_axes(values, values->rank - 2, values->rank - 1);
    if (!is_head(values) || !is_head(&fused.task.operands[CLATCH_ATTENTION_K]) ||
        !isnormal(fused.task.params.attention.scale))
        return NO_OP;
    return replace_ops(recording, (const int[]){consumer, softmax, product, guard}, 3 + guarded,
                       &fused);
}
