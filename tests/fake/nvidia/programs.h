#pragma once

#include "fake/dispatch.h"

/* Entry points get more than a driver without queues or events has a use for. */
#pragma GCC diagnostic ignored "-Wunused-parameter"

#define ANSWER(type, ...) answer(&(type){__VA_ARGS__}, sizeof(type), room, out, needed)
#define ANSWER_TEXT(text) answer(text, strlen(text) + 1, room, out, needed)
#define QUESTION cl_uint what, size_t room, void *out, size_t *needed
#define WAITS cl_uint wait_count, const cl_event *waits, cl_event *event

/* Stands for the platform, the device, and each context, queue and event. */
extern const cl_icd_dispatch *everything;

static inline void *created(void *object, cl_int *error)
{
    if (error)
        *error = object ? CL_SUCCESS : CL_OUT_OF_HOST_MEMORY;
    return object;
}

static inline cl_int completed(cl_event *event)
{
    if (event)
        *event = (cl_event)&everything;
    return CL_SUCCESS;
}

char *buffer_bytes(cl_mem buffer);
void add_program_calls(cl_icd_dispatch *table);
