/* One function for each kind of task. The order in which each one sums depends on the operands
 * alone, so that the number of threads never changes a result. */
#pragma once

#include "backend/kinds.h"
#include "cpu/rows.h"
#include "cpu/workers.h"

struct cpu_call {
    const clatch_task *task;
    const struct loops *loops;
    struct workers *workers;
};

#define DECLARE_CPU_FUNCTION(kind, name, cpu, ...) clatch_status cpu(const struct cpu_call *call);
TASK_KINDS(DECLARE_CPU_FUNCTION)

static inline const clatch_operand *call_output(const struct cpu_call *call)
{
    return &call->task->operands[CLATCH_OPERAND_OUT];
}

static inline const clatch_operand *call_input(const struct cpu_call *call)
{
    return &call->task->operands[CLATCH_OPERAND_IN];
}

static inline struct position call_batch(const struct cpu_call *call, int64_t flat)
{
    return position_of(call_output(call), call->task->batch_rank, flat);
}

/* out = op(a, b) on arrays of f32. */
static inline void apply_f32(const struct loops *loops, clatch_op op, float *out, const float *a,
                             const float *b, int64_t count)
{
    loops->apply(op, CLATCH_F32, out, (const void *[]){a, b, a}, count);
}

/* A job with an item for each row of the output. */
static inline struct job job_over_rows(const struct cpu_call *call,
                                       void (*run_item)(const void *, int64_t, void *))
{
    const clatch_operand *out = call_output(call);
    return (struct job){.item_count = operand_span(out, 0, out->rank - 1),
                        .item_cost = inner_length(out, 0),
                        .context = call,
                        .run_item = run_item};
}
