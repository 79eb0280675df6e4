/* Fills and copies. An item is a panel. */
#include "cpu/panels.h"

static void write_panel(const void *context, int64_t item, void *scratch)
{
    (void)scratch;
    const struct panels *panels = context;
    struct matrix operands[CLATCH_TASK_MAX_OPERANDS];
    panels_get(panels, item, operands);
    if (panels->task.kind == CLATCH_TASK_FILL)
        matrix_fill(panels->loops, operands[CLATCH_OPERAND_OUT], panels->task.params.fill_bits);
    else
        matrix_copy(panels->loops, operands[CLATCH_OPERAND_OUT], operands[CLATCH_OPERAND_IN]);
}

clatch_status cpu_copy(const struct cpu_call *call)
{
    struct panels panels;
    const struct job job = panels_lay_out(&panels, call, write_panel);
    return workers_run(call->workers, &job);
}
