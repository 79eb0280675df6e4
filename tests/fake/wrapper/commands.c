#include "fake/wrapper/commands.h"

#include "base/numbers.h"
#include "base/os/clocks.h"

#include <stdlib.h>

enum {
    MAX_BUSY_QUEUES = 256
};

static struct queue *busy_queues[MAX_BUSY_QUEUES];

static void replace_busy_queue(const struct queue *old, struct queue *queue)
{
    for (int i = 0; i < MAX_BUSY_QUEUES; i++) {
        if (busy_queues[i] == old) {
            busy_queues[i] = queue;
            return;
        }
    }
    violation("more than %d queues are busy", MAX_BUSY_QUEUES);
}

static void destroy_command(void *self)
{
    let_go(((struct command *)self)->queue);
}

void *command_create(cl_command_queue queue, size_t bytes, void (*run)(void *),
                     void (*clean_up)(void *))
{
    struct queue *owner = object_check(queue, KIND_QUEUE);
    struct command *command =
        object_create(KIND_EVENT, bytes, owner->object.context, destroy_command);
    command->queue = hold(owner);
    command->status = CL_QUEUED;
    command->run = run;
    command->clean_up = clean_up;
    return command;
}

void command_add_wait(struct command *command, struct command *awaited)
{
    if (awaited->object.context != command->object.context)
        violation("a command waits for an event of another context");
    command->awaited = (struct command **)reallocarray((void *)command->awaited,
                                                       command->awaited_count + 1, sizeof(void *));
    if (!command->awaited)
        abort();
    command->awaited[command->awaited_count++] = hold(awaited);
}

static void append(struct command *command)
{
    struct queue *queue = command->queue;
    if (queue->properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) {
        for (struct command *earlier = queue->first; earlier; earlier = earlier->next)
            if (earlier->is_barrier)
                command_add_wait(command, earlier);
    } else if (queue->last) {
        command_add_wait(command, queue->last);
    }
    if (!queue->first)
        replace_busy_queue(NULL, queue);
    *(queue->last ? &queue->last->next : &queue->first) = hold(command);
    queue->last = command;
    command->number = ++queue->enqueued_count;
    command->queued_time = clock_nanoseconds();
}

cl_int command_submit(void *self, bool blocks, WAITS)
{
    struct command *command = hold(self);
    if (!wait_count != !wait_list)
        violation("a wait list and its length disagree");
    for (cl_uint i = 0; i < wait_count; i++)
        command_add_wait(command, object_check(wait_list[i], KIND_EVENT));
    append(command);
    if (event) {
        *event = (cl_event)command;
    } else {
        command->object.references = 0;
        wrapper.live_objects--;
    }
    if (blocks)
        command_complete(command);
    let_go(command);
    return CL_SUCCESS;
}

static void end(struct command *command, cl_int status)
{
    struct queue *queue = command->queue;
    struct command *before = NULL;
    for (struct command *other = queue->first; other != command; other = other->next)
        before = other;
    *(before ? &before->next : &queue->first) = command->next;
    if (queue->last == command)
        queue->last = before;
    if (!queue->first)
        replace_busy_queue(queue, NULL);
    command->status = status;
    command->end_time = clock_nanoseconds();
    if (command->clean_up)
        command->clean_up(command);
    for (size_t i = 0; i < command->awaited_count; i++)
        let_go(command->awaited[i]);
    free((void *)command->awaited);
    let_go(command);
}

/* The command itself, or else one that it depends on, that waits for nothing. */
static struct command *find_unblocked(struct command *command)
{
    for (size_t i = 0; command->queue && i < command->awaited_count;) {
        struct command *awaited = command->awaited[i++];
        if (awaited->status <= CL_COMPLETE)
            continue;
        const bool is_in_order = awaited->queue && !(awaited->queue->properties &
                                                     CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
        command = is_in_order ? awaited->queue->first : awaited;
        i = 0;
    }
    return command;
}

bool command_advance(struct command *command)
{
    if (command->status <= CL_COMPLETE)
        return false;
    command = find_unblocked(command);
    if (!command->queue || command->number > command->queue->flushed_count)
        return false;
    cl_int status = CL_COMPLETE;
    for (size_t i = 0; i < command->awaited_count; i++)
        if (command->awaited[i]->status < 0)
            status = command->awaited[i]->status;
    if (!status && clock_nanoseconds() < command->queued_time + command->milliseconds * 1000000L)
        return true;
    if (!status && fault_strikes(&wrapper.commands))
        status = wrapper.error;
    command->start_time = clock_nanoseconds();
    if (!status && command->run)
        command->run(command);
    end(command, status);
    return true;
}

void queue_flush(struct queue *queue)
{
    queue->flushed_count = queue->enqueued_count;
    queue->groups = 0;
}

void queue_add_groups(struct queue *queue, int64_t groups)
{
    queue->groups += groups;
    wrapper.most_groups_in_a_job = max_i64(wrapper.most_groups_in_a_job, queue->groups);
}

void command_complete(struct command *command)
{
    hold(command);
    if (command->queue)
        queue_flush(command->queue);
    while (command->status > CL_COMPLETE)
        if (!command_advance(command))
            await_other_thread();
    let_go(command);
}

void commands_abandon_if_lost(void)
{
    for (int i = 0; is_lost() && i < MAX_BUSY_QUEUES; i++)
        while (busy_queues[i])
            end(busy_queues[i]->first, wrapper.error);
}
