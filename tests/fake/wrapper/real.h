/* PoCL, which compiles and runs the kernels. They work in plain host memory. */
#pragma once

#include <clatch/loader.h>

#include <stdbool.h>

extern struct real {
    const cl_icd_dispatch *cl;
    cl_device_id device;
    cl_context context;
    cl_command_queue queue;
} real;

/* Returns whether PoCL is there. */
bool real_open(void);

/* Gives a program also when the build fails. It lasts as long as the process. */
cl_int real_build(const char *source, const char *options, cl_program *program);
