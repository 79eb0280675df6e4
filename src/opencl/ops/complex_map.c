/* Elementwise ops on complex numbers. */
#include "backend/complex_ops.h"
#include "opencl/ops/choose.h"

enum {
    GROUP = 256,
    OPERANDS = 4,
};

static const struct kernel_family complex_kernel = {
    .name = "complex_map",
    .sources = {"common/typed.cl", "../src/backend/complex_math.h", "complex_map.cl"},
    .params_bytes = sizeof(map_params),
    .buffer_count = OPERANDS,
    .divides_exactly = true};

#define OP_TEXT(op, formula) [op] = "FORMULA(" #formula ", ",
static const char *const formulas[] = {COMPLEX_OPS(OP_TEXT)};

clatch_status choose_complex_map(struct recipe *recipe, const clatch_task *task)
{
    const clatch_complex_params *map = &task->params.complex_map;
    const int group = group_size(recipe, GROUP);
    struct launch *launch;
    TRY(require_type(recipe, map->parts));
    TRY(add_launch(recipe, &complex_kernel, task, group, &launch));
    map_params *params = launch_params(launch);
    params->vectors = task_batch_count(task);
    launch->groups = ceil_div(params->vectors, group);
    for (size_t i = 0; i < COUNT_OF(map->constants); i++)
        params->constants[i] = map->constants[i].integer;

    int pairs = 0;
    for (int place = 0; place < OPERANDS; place++) {
        pairs |= dtype_is_complex(operand_type(task, place)) << place;
        define(launch, "TYPES", dtype_of_parts(operand_type(task, place)));
    }
    define(launch, "PAIRS", pairs);
    define(launch, "PART_BYTES", dtype_bytes(map->parts, 1));
    struct variant *variant = &launch->variant;
    variant->defines[variant->define_count++] =
        (struct define){"RESULT", map->op, formulas[map->op]};
    return CLATCH_OK;
}
