#include "model_tasks.h"

#include "posing.h"

clatch_operand packed(clatch_dtype dtype, int rank, const int64_t *shape)
{
    clatch_operand operand = {.memory = somewhere, .dtype = dtype, .rank = rank};
    int64_t stride = 1;
    for (int axis = rank - 1; axis >= 0; stride *= shape[axis--]) {
        operand.shape[axis] = shape[axis];
        operand.strides[axis] = stride;
    }
    return operand;
}

clatch_operand repeated(clatch_operand operand)
{
    operand.strides[0] = 0;
    return operand;
}

clatch_task with(clatch_task task, int place, clatch_operand operand)
{
    task.operands[place] = operand;
    task.operand_count = (int32_t)max_i64(task.operand_count, place + 1);
    return task;
}

clatch_task product(clatch_dtype a, clatch_dtype b, int64_t m, int64_t n, int64_t k)
{
    return (clatch_task){
        .kind = CLATCH_TASK_MATMUL,
        .operand_count = 3,
        .params.matmul = {.alpha = 1, .beta = 1, .precision = CLATCH_PRECISION_NARROW},
        .operands = {PACKED(a, m, n), PACKED(a, m, k), PACKED(b, n, k)}};
}

clatch_task gated(clatch_task task, clatch_op activation)
{
    task.params.matmul.activation = activation;
    return with(task, CLATCH_MATMUL_UP, task.operands[CLATCH_MATMUL_B]);
}

clatch_task turned(clatch_task task)
{
    for (int place = CLATCH_OPERAND_IN; place <= CLATCH_MATMUL_B; place++) {
        task.operands[place].strides[0] = 1;
        task.operands[place].strides[1] = task.operands[place].shape[0];
    }
    return task;
}

clatch_task attention(clatch_dtype type, int64_t queries, int64_t keys)
{
    const clatch_operand rows = PACKED(type, 32, queries, 128),
                         cache = PACKED(CLATCH_F16, 8, keys, 128);
    return (clatch_task){.kind = CLATCH_TASK_ATTENTION,
                         .operand_count = 4,
                         .params.attention = {.scale = 0.1f, .precision = CLATCH_PRECISION_NARROW},
                         .operands = {rows, rows, cache, cache}};
}

clatch_task model_attention(int64_t heads_per_kv, int64_t queries, clatch_dtype k, int64_t key_size,
                            clatch_dtype v, int64_t value_size)
{
    const int64_t heads = 2 * heads_per_kv, keys = 16384;
    return (clatch_task){
        .kind = CLATCH_TASK_ATTENTION,
        .operand_count = 5,
        .params.attention = {.scale = 0.1f, .precision = CLATCH_PRECISION_NARROW, .soft_cap = 50},
        .operands = {PACKED(CLATCH_F32, heads, queries, value_size),
                     PACKED(CLATCH_F32, heads, queries, key_size), PACKED(k, 2, keys, key_size),
                     PACKED(v, 2, keys, value_size),
                     repeated(PACKED(CLATCH_F16, heads, queries, keys))}};
}

/* Each row chooses 8 of 128. */
static clatch_task experts(clatch_dtype weights, int64_t rows, int64_t n, int64_t k)
{
    return (clatch_task){.kind = CLATCH_TASK_EXPERTS,
                         .operand_count = 4,
                         .params.experts.precision = CLATCH_PRECISION_NARROW,
                         .operands = {PACKED(CLATCH_F32, rows, 8, n),
                                      PACKED(CLATCH_F32, rows, 8, k), PACKED(weights, 128, n, k),
                                      PACKED(CLATCH_I32, rows, 8)}};
}

clatch_task by_rows(clatch_task_kind kind, clatch_dtype type)
{
    const clatch_operand rows = PACKED(type, 512, 4096);
    return (clatch_task){
        .kind = kind, .batch_rank = 1, .operand_count = 2, .operands = {rows, rows}};
}

clatch_task gate_and_up(clatch_dtype weights, int64_t tokens)
{
    const clatch_task task =
        gated(product(CLATCH_F32, weights, tokens, 14336, 4096), CLATCH_OP_SILU);
    if (tokens > 8 && weights != CLATCH_F16)
        return task;
    return with(task, CLATCH_MATMUL_GAIN, repeated(PACKED(CLATCH_F32, tokens, 4096)));
}

clatch_task down(clatch_dtype weights, int64_t tokens)
{
    return with(product(CLATCH_F32, weights, tokens, 4096, 14336), CLATCH_MATMUL_ADDEND,
                PACKED(CLATCH_F32, tokens, 4096));
}

void expect_experts(const char *kernel, clatch_dtype weights, int64_t rows)
{
    clatch_task gate = experts(weights, rows, 768, 2048), back = experts(weights, rows, 2048, 768);
    gate.params.experts.activation = CLATCH_OP_SILU;
    expect(kernel, with(gate, CLATCH_EXPERTS_UP, gate.operands[CLATCH_EXPERTS_WEIGHTS]));
    back.operands[CLATCH_OPERAND_OUT].shape[1] = 1;
    expect(kernel, with(back, CLATCH_EXPERTS_SHARES, PACKED(CLATCH_F32, rows, 8)));
}
