/* Products of one input with weights that follow each other in memory, such as those for queries,
 * keys and values, become one, with their biases if those do too. Their temporaries become the
 * columns of one. */
#include "base/dtype.h"
#include "base/numbers.h"
#include "core/context/device.h"
#include "core/graph/passes.h"

enum {
    /* Rows of other lengths would cost their neighbours' readers their aligned vectors. */
    ROW_MULTIPLE = 8
};

/* Whether the op is a product of two matrices that fills a temporary of its own, row by row. */
static bool is_candidate(const struct recording *recording, const struct op *op)
{
    if (op->task.kind != CLATCH_TASK_MATMUL || op->task.batch_rank != 0 ||
        op->storages[CLATCH_MATMUL_ADDEND] || op->storages[CLATCH_MATMUL_UP])
        return false;
    const struct temporary *temporary = temporary_at(recording, op, CLATCH_OPERAND_OUT);
    const clatch_operand *out = &op->task.operands[CLATCH_OPERAND_OUT];
    const int64_t width = out->shape[1];
    return temporary && temporary->writes == 1 && out->strides[1] == 1 &&
           (has_one_row(op) || (out->strides[0] == width && width % ROW_MULTIPLE == 0)) &&
           dtype_bytes(out->dtype, out->shape[0] * width) == temporary->bytes;
}

/* Whether the second's operand goes on along that axis where the first's ends, or both lack it. */
static bool operand_continues(const struct op *first, const struct op *second, int place, int axis)
{
    if (first->storages[place] != second->storages[place] || !first->storages[place])
        return !first->storages[place] && !second->storages[place];
    const clatch_operand *before = &first->task.operands[place];
    const clatch_operand *after = &second->task.operands[place];
    return before->dtype == after->dtype && before->strides[axis] == after->strides[axis] &&
           (before->shape[!axis] == 1 || before->strides[!axis] == after->strides[!axis]) &&
           after->byte_offset - before->byte_offset ==
               dtype_bytes(before->dtype, before->shape[axis] * before->strides[axis]);
}

static bool continues(const struct op *first, const struct op *second)
{
    const clatch_matmul_params *params = &first->task.params.matmul;
    return operand_continues(first, second, CLATCH_MATMUL_B, 0) &&
           operand_continues(first, second, CLATCH_MATMUL_BIAS, 1) &&
           params->activation == second->task.params.matmul.activation &&
           op_same_view(first, CLATCH_OPERAND_IN, second, CLATCH_OPERAND_IN) &&
           first->task.operands[0].dtype == second->task.operands[0].dtype &&
           params->alpha == second->task.params.matmul.alpha &&
           params->precision == second->task.params.matmul.precision;
}

/* One product's result, on its way into the joined rows. */
struct part {
    const struct storage *storage;
    clatch_dtype dtype;
    int64_t width;
    /* The ops that hold all its reads. */
    int first_op, end_op;
};

/* Whether each axis of a view either steps by whole rows or stays inside one. */
static bool follows_rows(const clatch_operand *view, const struct part *part)
{
    const int64_t element_bytes = dtype_bytes(part->dtype, 1);
    int64_t low = view->byte_offset / element_bytes % part->width, high = low;
    for (int axis = 0; axis < view->rank; axis++)
        if (view->strides[axis] % part->width)
            *(view->strides[axis] < 0 ? &low : &high) +=
                (view->shape[axis] - 1) * view->strides[axis];
    return view->dtype == part->dtype && low >= 0 && high < part->width;
}

/* False if a read is far away, or could not follow the rows to another pitch. */
static bool find_part(const struct recording *recording, int writer, struct part *part)
{
    const struct op *ops = recording->ops;
    const clatch_operand *out = &ops[writer].task.operands[CLATCH_OPERAND_OUT];
    *part = (struct part){ops[writer].storages[CLATCH_OPERAND_OUT], out->dtype, out->shape[1],
                          writer + 1, writer + 1};
    int left = temporary_at(recording, &ops[writer], CLATCH_OPERAND_OUT)->reads;
    const int64_t limit = min_i64(recording->op_count, part->first_op + FUSION_WINDOW);
    for (; left > 0 && part->end_op < limit; part->end_op++) {
        const struct op *op = &ops[part->end_op];
        for (int place = CLATCH_OPERAND_IN; place < op->task.operand_count; place++)
            left -= op->storages[place] == part->storage &&
                    follows_rows(&op->task.operands[place], part);
    }
    return left == 0;
}

static void move_reads(struct recording *recording, const struct part *part, struct storage *to,
                       int64_t first_column, int64_t pitch)
{
    for (struct op *op = recording->ops + part->first_op; op < recording->ops + part->end_op; op++)
        for (int place = CLATCH_OPERAND_IN; place < op->task.operand_count; place++) {
            if (op->storages[place] != part->storage)
                continue;
            clatch_operand *view = &op->task.operands[place];
            const int64_t row = view->byte_offset / dtype_bytes(part->dtype, part->width);
            op->storages[place] = to;
            view->byte_offset +=
                dtype_bytes(part->dtype, row * (pitch - part->width) + first_column);
            for (int axis = 0; axis < view->rank; axis++)
                if (view->strides[axis] % part->width == 0)
                    view->strides[axis] = view->strides[axis] / part->width * pitch;
        }
}

static int join(struct recording *recording, int first, int second)
{
    struct part left, right;
    struct temporary *whole = temporary_at(recording, &recording->ops[first], CLATCH_OPERAND_OUT);
    struct temporary *added = temporary_at(recording, &recording->ops[second], CLATCH_OPERAND_OUT);
    const uint64_t most_bytes = whole->storage->device->info->max_allocation_bytes;
    if ((uint64_t)(whole->bytes + added->bytes) > most_bytes ||
        !find_part(recording, first, &left) || !find_part(recording, second, &right))
        return NO_OP;
    const int64_t pitch = left.width + right.width;
    struct op fused;
    op_copy(&fused, &recording->ops[first]);
    clatch_operand *out = &fused.task.operands[CLATCH_OPERAND_OUT];
    out->shape[1] = out->strides[0] = fused.task.operands[CLATCH_MATMUL_B].shape[0] = pitch;
    if (fused.storages[CLATCH_MATMUL_BIAS])
        fused.task.operands[CLATCH_MATMUL_BIAS].shape[1] = pitch;
    const int index = replace_ops(recording, (const int[]){first, second}, 2, &fused);
    if (index == NO_OP)
        return NO_OP;

    move_reads(recording, &left, whole->storage, 0, pitch);
    move_reads(recording, &right, whole->storage, left.width, pitch);
    whole->bytes += added->bytes;
    whole->reads += added->reads;
    whole->last_use = (int)max_i64(whole->last_use, added->last_use);
    added->reads = 0;
    return index;
}

int fuse_sibling_products(struct recording *recording, int consumer, int place)
{
    const struct op *ops = recording->ops;
    if (place != CLATCH_MATMUL_B || !is_candidate(recording, &ops[consumer]))
        return NO_OP;
    int fused = NO_OP;
    for (int other = consumer - 1;
         fused == NO_OP && other >= 0 && consumer - other <= FUSION_WINDOW; other--)
        if (is_candidate(recording, &ops[other]))
            fused = continues(&ops[other], &ops[consumer])   ? join(recording, other, consumer)
                    : continues(&ops[consumer], &ops[other]) ? join(recording, consumer, other)
                                                             : NO_OP;
    return fused;
}
