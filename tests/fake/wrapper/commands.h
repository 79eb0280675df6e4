/* Commands that wait in queues until somebody needs them done. */
#pragma once

#include "fake/wrapper/objects.h"

struct queue {
    struct object object;
    struct device *device;
    cl_command_queue_properties properties;
    /* The commands that have not ended, oldest first. */
    struct command *first, *last;
    int64_t enqueued_count, flushed_count;
    /* Since the last flush. */
    int64_t groups;
    /* What a recordable queue is recording. */
    struct recording *recording;
};

/* A command is its own event. Each kind of command puts this first in a struct of its own. */
struct command {
    struct object object;
    /* NULL for a user event. */
    struct queue *queue;
    struct command *next;
    int64_t number, queued_time, start_time, end_time;
    cl_int status;
    bool is_barrier;
    int milliseconds;
    /* Either may be NULL. The second is called also for a command that fails. */
    void (*run)(void *self), (*clean_up)(void *self);
    size_t awaited_count;
    struct command **awaited;
};

/* The parameters that every clEnqueue call ends with. */
#define WAITS cl_uint wait_count, const cl_event *wait_list, cl_event *event
#define WAITS_PASSED wait_count, wait_list, event

void *command_create(cl_command_queue queue, size_t bytes, void (*run)(void *),
                     void (*clean_up)(void *));
void command_add_wait(struct command *command, struct command *awaited);
cl_int command_submit(void *self, bool blocks, WAITS);

void queue_flush(struct queue *queue);
void queue_add_groups(struct queue *queue, int64_t groups);

/* Runs it and all that it depends on. */
void command_complete(struct command *command);

/* Runs one command on the way to it, if one is ready. Returns whether one was. */
bool command_advance(struct command *command);

/* Fails every command that waits, if calls have begun to fail for good. */
void commands_abandon_if_lost(void);
