#include "fake/wrapper/objects.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t call_ended = PTHREAD_COND_INITIALIZER;

void violation(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fputs("OpenCL was misused: ", stderr);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fprintf(stderr, " (call %d, fault at %d)\n", (int)wrapper.calls.count, (int)wrapper.calls.at);
    abort();
}

void *zeroed(size_t bytes)
{
    void *memory = calloc(1, bytes + 1);
    if (!memory)
        abort();
    return memory;
}

void *object_create(enum kind kind, size_t bytes, struct context *context, void (*destroy)(void *))
{
    struct object *object = zeroed(bytes);
    *object = (struct object){&dispatch_table, kind, 1, 0, hold(context), destroy};
    wrapper.live_objects++;
    return object;
}

void *object_check(void *handle, enum kind kind)
{
    const struct object *object = handle;
    if (!object || object->kind != kind || object->references <= 0)
        violation("%p is no live object of kind %#x", handle, kind);
    return handle;
}

void *hold(void *object)
{
    if (object)
        ((struct object *)object)->holds++;
    return object;
}

void let_go(void *object)
{
    struct object *self = object;
    if (!self || --self->holds || self->references)
        return;
    if (self->destroy)
        self->destroy(self);
    let_go(self->context);
    free(self);
}

cl_int object_retain(void *handle, enum kind kind)
{
    ENTER();
    ((struct object *)object_check(handle, kind))->references++;
    return CL_SUCCESS;
}

cl_int object_release(void *handle, enum kind kind)
{
    LOCK();
    struct object *object = hold(object_check(handle, kind));
    wrapper.live_objects -= --object->references == 0;
    let_go(object);
    return injected;
}

cl_int begin_call(void)
{
    pthread_mutex_lock(&lock);
    if (wrapper.oclgrind && gettid() != getpid())
        violation("a call from a second thread");
    return fault_strikes(&wrapper.calls) ? wrapper.error : CL_SUCCESS;
}

void lock_without_call(void)
{
    pthread_mutex_lock(&lock);
}

void end_call(const cl_int *injected)
{
    (void)injected;
    pthread_cond_broadcast(&call_ended);
    pthread_mutex_unlock(&lock);
}

bool is_lost(void)
{
    return wrapper.calls.persists && wrapper.calls.at && wrapper.calls.count >= wrapper.calls.at;
}

void await_other_thread(void)
{
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += 60;
    if (pthread_cond_timedwait(&call_ended, &lock, &deadline) != 0)
        violation("a wait depends on a command that was never flushed, or on an unset user event");
}
