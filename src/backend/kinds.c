#include "backend/kinds.h"

#define KIND_ROW(kind, name, cpu, opencl, free_axes, ...) [kind] = {name, free_axes, {__VA_ARGS__}},
const struct task_kind task_kinds[TASK_KIND_END] = {TASK_KINDS(KIND_ROW)};
