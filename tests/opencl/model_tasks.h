/* Tasks like those of real models, for a posed device. Their operands have no real memory. */
#pragma once

#include "base/numbers.h"
#include "base/task.h"

clatch_operand packed(clatch_dtype dtype, int rank, const int64_t *shape);

#define PACKED(dtype, ...) \
    packed(dtype, COUNT_OF(((int64_t[]){__VA_ARGS__})), (int64_t[]){__VA_ARGS__})

clatch_operand repeated(clatch_operand operand);
clatch_task with(clatch_task task, int place, clatch_operand operand);
clatch_task product(clatch_dtype a, clatch_dtype b, int64_t m, int64_t n, int64_t k);
clatch_task gated(clatch_task task, clatch_op activation);
clatch_task turned(clatch_task task);
clatch_task attention(clatch_dtype type, int64_t queries, int64_t keys);
/* With a mask and a soft cap, as in a language model. */
clatch_task model_attention(int64_t heads_per_kv, int64_t queries, clatch_dtype k, int64_t key_size,
                            clatch_dtype v, int64_t value_size);
clatch_task by_rows(clatch_task_kind kind, clatch_dtype type);

/* The feed-forward products of a layer of Llama 3 8B. */
clatch_task gate_and_up(clatch_dtype weights, int64_t tokens);
clatch_task down(clatch_dtype weights, int64_t tokens);

/* The two products of a layer of Qwen3 30B-A3B. */
void expect_experts(const char *kernel, clatch_dtype weights, int64_t rows);
