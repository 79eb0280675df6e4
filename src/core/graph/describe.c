/* Logs what fusion made of a graph. */
#include "core/graph/graph.h"

#include <stdarg.h>
#include <stdio.h>

enum {
    LINE_BYTES = 1024
};

PRINTF_LIKE(2) static void append(char *line, const char *format, ...)
{
    const size_t length = strlen(line);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line + length, LINE_BYTES - length, format, arguments);
    va_end(arguments);
}

static void describe_step(const clatch_map_step *step, char *line)
{
    append(line, " %s", step->op == CLATCH_OP_NONE ? "cast" : clatch_op_name((clatch_op)step->op));
    if (step->dtype != CLATCH_F32)
        append(line, ":%s", clatch_dtype_name((clatch_dtype)step->dtype));
}

static void describe(const clatch_task *task, char *line)
{
    append(line, "%s", task_kinds[task->kind].name);
    for (int step = 0; task->kind == CLATCH_TASK_MAP && step < task->params.map.step_count; step++)
        describe_step(&task->params.map.steps[step], line);
    if (task->kind == CLATCH_TASK_MATMUL && task->params.matmul.activation != CLATCH_OP_NONE)
        append(line, " %s", clatch_op_name(task->params.matmul.activation));
    if (task->kind == CLATCH_TASK_CONV && task->params.conv.activation != CLATCH_OP_NONE)
        append(line, " %s", clatch_op_name(task->params.conv.activation));
    for (int place = 0; place < task->operand_count; place++) {
        const clatch_operand *operand = task_operand(task, place);
        const char *name = task_kinds[task->kind].operands[place].name;
        if (operand)
            append(line, " %s=%s%s", name, clatch_dtype_name(operand->dtype), SHAPE_TEXT(operand));
    }
}

void log_tasks(const struct logger *logger, const clatch_task *tasks, size_t count)
{
    for (size_t index = 0; index < count && log_wants(logger, CLATCH_LOG_DEBUG); index++) {
        char line[LINE_BYTES] = "";
        describe(&tasks[index], line);
        log_line(logger, CLATCH_LOG_DEBUG, "graph task %zu of %zu: %s", index + 1, count, line);
    }
}
