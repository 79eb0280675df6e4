#pragma once

#include "fake/wrapper/objects.h"

struct program {
    struct object object;
    char *source;
    cl_program real;
    bool is_from_binary, has_argument_info;
    /* For each device of the context. */
    bool is_built[MAX_DEVICES];
};

/* Whether the variable is set, to text that the source has. */
bool program_is_named_by(const struct program *program, const char *variable);
