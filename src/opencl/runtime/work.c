#include "opencl/runtime/work.h"

#include "base/dtype.h"
#include "base/task.h"

#include <math.h>

enum {
    BYTE_WORK = 8,
    /* A step of a map, a comparison of a sort, or any other turn of a loop that is no product. */
    STEP_WORK = 8,
    /* Attention and recurrences keep the lanes less busy than a product does. */
    IRREGULAR_FACTOR = 2,
    /* Attention's gradient makes so many products as large as that of queries and keys. */
    GRADIENT_PRODUCTS = 7,
    /* A number's share of the rounds of Philox. */
    RANDOM_STEPS = 4,
    /* A function of a complex number calls about that many of real ones. */
    COMPLEX_STEPS = 8,
    /* A cell fetches each weight anew in each step. */
    CELL_WEIGHT_WORK = 16,
};

/* Broadcast axes may take this past 63 bits. */
static double elements_of(const clatch_task *task, int place)
{
    const clatch_operand *operand = task_operand(task, place);
    double count = operand != NULL;
    for (int axis = 0; operand && axis < operand->rank; axis++)
        count *= (double)operand->shape[axis];
    return count;
}

static double length_of(const clatch_task *task, int place, int from_end)
{
    return (double)inner_length(&task->operands[place], from_end);
}

/* The results of one operand of weights, over all choices. */
static double expert_results(const clatch_task *task)
{
    return elements_of(task, CLATCH_EXPERTS_CHOICES) * length_of(task, CLATCH_EXPERTS_WEIGHTS, 1);
}

static double taps_of_sample(const clatch_task *task)
{
    return pow(1 << task->params.sample.filter, length_of(task, CLATCH_OPERAND_IN, 0));
}

/* Where the boxes decide, each is taken to be the whole image. */
static double samples_of_bin(const clatch_task *task)
{
    double samples = 1;
    for (int axis = 0; axis < 2; axis++)
        samples *= task->params.regions.samples ? task->params.regions.samples
                                                : ceil(length_of(task, CLATCH_OPERAND_IN, axis) /
                                                       length_of(task, CLATCH_OPERAND_OUT, axis));
    return samples;
}

static double arithmetic_of(const clatch_task *task)
{
    const double results = elements_of(task, CLATCH_OPERAND_OUT);
    const int in = CLATCH_OPERAND_IN;
    switch (task->kind) {
    case CLATCH_TASK_MAP:
        return results * task->params.map.step_count * STEP_WORK;
    case CLATCH_TASK_COMPLEX_MAP:
        return results * COMPLEX_STEPS * STEP_WORK;
    case CLATCH_TASK_MATMUL:
        return results * length_of(task, in, 0) * (task_operand(task, CLATCH_MATMUL_UP) ? 2 : 1);
    case CLATCH_TASK_EXPERTS:
        return expert_results(task) * length_of(task, in, 0) *
               (task_operand(task, CLATCH_EXPERTS_UP) ? 2 : 1);
    case CLATCH_TASK_ATTENTION_GRADIENT:
        return results * GRADIENT_PRODUCTS * length_of(task, CLATCH_ATTENTION_K, 1) *
               IRREGULAR_FACTOR;
    case CLATCH_TASK_DROPOUT_ATTENTION:
    case CLATCH_TASK_ATTENTION:
        return (results + elements_of(task, in)) * length_of(task, CLATCH_ATTENTION_K, 1) *
               IRREGULAR_FACTOR;
    case CLATCH_TASK_RECURRENCE:
        return results * length_of(task, in, 0) * STEP_WORK * IRREGULAR_FACTOR;
    case CLATCH_TASK_CONV:
        return results * length_of(task, CLATCH_CONV_FILTERS, 0) *
               length_of(task, CLATCH_CONV_FILTERS, 1) * length_of(task, CLATCH_CONV_FILTERS, 2);
    case CLATCH_TASK_FILTER_GRADIENT:
        return results / length_of(task, CLATCH_OPERAND_OUT, 3) *
               elements_of(task, CLATCH_CONV_GRADIENT);
    case CLATCH_TASK_POOL_PLACES:
    case CLATCH_TASK_POOL_GRADIENT:
    case CLATCH_TASK_POOL:
        return results * task->params.pool.lengths[0] * task->params.pool.lengths[1] * STEP_WORK;
    case CLATCH_TASK_TOP_K:
        return elements_of(task, in) * log2(1 + length_of(task, in, 0)) * STEP_WORK;
    case CLATCH_TASK_SOLVE:
        return results * length_of(task, in, 0) * STEP_WORK;
    case CLATCH_TASK_SINKHORN:
        return results * task->params.sinkhorn.steps * STEP_WORK;
    case CLATCH_TASK_COMBINE:
        return (results + elements_of(task, CLATCH_COMBINE_ROWS)) *
               log2(1 + length_of(task, CLATCH_COMBINE_INDICES, 0)) * STEP_WORK;
    case CLATCH_TASK_NONZERO:
        return elements_of(task, in) * log2(1 + length_of(task, in, 0)) * STEP_WORK;
    case CLATCH_TASK_SUPPRESS:
        return results * length_of(task, in, 0) * STEP_WORK;
    case CLATCH_TASK_RANDOM:
        return results * RANDOM_STEPS * STEP_WORK;
    case CLATCH_TASK_CELLS:
        return elements_of(task, in) * length_of(task, CLATCH_CELLS_WEIGHTS, 0) * CELL_WEIGHT_WORK;
    case CLATCH_TASK_SAMPLE:
        return results * taps_of_sample(task) * STEP_WORK;
    case CLATCH_TASK_REGIONS:
        return results * samples_of_bin(task) * 4 * STEP_WORK;
    case CLATCH_TASK_DETERMINANT:
        return elements_of(task, in) * length_of(task, in, 0) * STEP_WORK;
    default:
        return 0;
    }
}

/* Of a table, only what the indices pick. */
static double elements_touched(const clatch_task *task, int place)
{
    const double all = elements_of(task, place);
    if (task->kind == CLATCH_TASK_GATHER)
        return fmin(all, elements_of(task, CLATCH_OPERAND_OUT));
    if (task->kind == CLATCH_TASK_SAMPLE)
        return fmin(all, elements_of(task, CLATCH_OPERAND_OUT) * taps_of_sample(task));
    if (task->kind == CLATCH_TASK_SCATTER)
        return fmin(all, elements_of(task, CLATCH_OPERAND_IN));
    if (task->kind == CLATCH_TASK_EXPERTS &&
        (place == CLATCH_EXPERTS_WEIGHTS || place == CLATCH_EXPERTS_UP))
        return fmin(all, expert_results(task) * length_of(task, place, 0));
    return all;
}

double task_work(const clatch_task *task)
{
    double bytes = 0;
    for (int place = 0; place < task->operand_count; place++) {
        if (!task_operand(task, place))
            continue;
        const struct dtype_traits *type = &dtype_table[task->operands[place].dtype];
        bytes += elements_touched(task, place) * type->block_bytes / type->block_length;
    }
    return arithmetic_of(task) + bytes * BYTE_WORK;
}
