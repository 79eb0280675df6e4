#include "backend/kinds.h"

#define KIND_ROW(kind, name, cpu, opencl, ...) [kind] = {name, {__VA_ARGS__}},
const struct task_kind task_kinds[TASK_KIND_END] = {TASK_KINDS(KIND_ROW)};
