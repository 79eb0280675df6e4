/* What the parts of the wrapping driver share. One lock guards all of it. */
#pragma once

#include "base/error.h"
#include "fake/dispatch.h"
#include "fake/wrapper/wrapper.h"

enum kind {
    KIND_DEVICE = 0x51a70001,
    KIND_CONTEXT,
    KIND_QUEUE,
    KIND_MEMORY,
    KIND_PROGRAM,
    KIND_KERNEL,
    KIND_EVENT,
    KIND_RECORDING,
};

enum {
    MAX_DEVICES = 4,
    /* The least that a device may offer. */
};

struct object {
    const cl_icd_dispatch *dispatch;
    enum kind kind;
    /* The host's references, and the driver's own. */
    int references, holds;
    struct context *context;
    void (*destroy)(void *self);
};

struct device {
    struct object object;
    struct device *parent;
    cl_uint compute_units;
};

struct context {
    struct object object;
    size_t device_count;
    struct device *devices[MAX_DEVICES];
};

extern cl_icd_dispatch dispatch_table;

PRINTF_LIKE(1) _Noreturn void violation(const char *format, ...);

/* Zeroed memory, which is never NULL. */
void *zeroed(size_t bytes);

/* With one reference. `destroy` may be NULL. */
void *object_create(enum kind kind, size_t bytes, struct context *context, void (*destroy)(void *));

/* Returns the handle if the host may still use it as that kind. */
void *object_check(void *handle, enum kind kind);

void *hold(void *object);
void let_go(void *object);

cl_int object_retain(void *handle, enum kind kind);
cl_int object_release(void *handle, enum kind kind);

/* Returns the error that this call must fail with, or 0. */
cl_int begin_call(void);
void lock_without_call(void);
void end_call(const cl_int *injected);
bool is_lost(void);

/* Unlocks until another thread has made a call. */
void await_other_thread(void);

#define LOCK() const cl_int injected __attribute__((cleanup(end_call))) = begin_call()
#define ENTER()   \
    LOCK();       \
    if (injected) \
    return injected
#define ENTER_CREATING(error) \
    LOCK();                   \
    if (injected)             \
    return created(NULL, injected, error)

static inline void *created(void *object, cl_int result, cl_int *error)
{
    if (error)
        *error = result;
    return object;
}

/* These go with the parameters that every clGet...Info call ends with. */
#define QUERY size_t room, void *out, size_t *needed
#define ANSWER(type, value) answer(&(type){value}, sizeof(type), room, out, needed)
#define ANSWER_TEXT(text) answer(text, strlen(text) + 1, room, out, needed)

size_t context_place_of(const struct context *context, const struct device *device);

void add_device_calls(cl_icd_dispatch *table);
void add_queue_calls(cl_icd_dispatch *table);
void add_memory_calls(cl_icd_dispatch *table);
void add_program_calls(cl_icd_dispatch *table);
void add_kernel_calls(cl_icd_dispatch *table);
