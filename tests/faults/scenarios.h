/* A short use of each subsystem. Each stops at the first error, and asserts whatever it reads. */
#pragma once

#include "faults/rig.h"

enum {
    SCENARIO_COUNT = 12
};

extern const struct scenario {
    const char *name;
    clatch_status (*run)(struct rig *rig);
    bool needs_opencl;
} scenarios[SCENARIO_COUNT];

clatch_status run_arithmetic(struct rig *rig);
