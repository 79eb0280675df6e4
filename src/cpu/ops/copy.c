/* Fills and copies. An item is a panel. */
#include "cpu/panels.h"

static void fill_panel(const void *context, int64_t item, void *scratch)
{
    (void)scratch;
    const struct panels *panels = context;
    struct matrix operands[CLATCH_TASK_MAX_OPERANDS];
    panels_get(panels, item, operands);
    matrix_fill(panels->loops, operands[CLATCH_OPERAND_OUT], panels->task.params.fill_bits);
}

static void copy_panel(const void *context, int64_t item, void *scratch)
{
    (void)scratch;
    const struct panels *panels = context;
    struct matrix operands[CLATCH_TASK_MAX_OPERANDS];
    panels_get(panels, item, operands);
    matrix_copy(panels->loops, operands[CLATCH_OPERAND_OUT], operands[CLATCH_OPERAND_IN]);
}

clatch_status cpu_fill(const struct cpu_call *call)
{
    struct panels panels;
    const struct job job = panels_lay_out(&panels, call, fill_panel);
    return workers_run(call->workers, &job);
}

clatch_status cpu_copy(const struct cpu_call *call)
{
    struct panels panels;
    const struct job job = panels_lay_out(&panels, call, copy_panel);
    return workers_run(call->workers, &job);
}
