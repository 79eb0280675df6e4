/* What both backends ask about a task of attention. */
#pragma once

#include "base/task.h"

/* S, which is not the number of rows of `k` if `key_rows` picks among them. */
static inline int64_t attention_key_count(const clatch_task *task)
{
    const clatch_operand *rows = task_operand(task, CLATCH_ATTENTION_KEY_ROWS);
    return rows ? inner_length(rows, 0) : inner_length(&task->operands[CLATCH_ATTENTION_K], 1);
}
