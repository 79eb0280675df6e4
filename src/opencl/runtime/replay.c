#include "opencl/runtime/replay.h"

#include "opencl/runtime/memory.h"
#include "opencl/runtime/queue.h"
#include "opencl/runtime/recorder.h"
#include "opencl/runtime/watchdog.h"

#include <stdlib.h>

enum {
    /* Recording costs more than launching, and many plans run only once. */
    RECORDED_RUN = 2
};

/* Neighbouring launches on one tape, which are one job for the watchdog. */
struct stretch {
    size_t first, end;
    double work;
    tape *tape;
};

/* No recorder is trusted to copy a kernel's arguments, or to keep alive what it plays. So this has
 * a kernel for each launch, holds their buffers, and stays until its last play has ended. */
struct recording {
    struct recording *next_of_queue;
    const struct recorder *recorder;
    /* NULL once it is forgotten. */
    struct replay *owner;
    bool uses_scratch;
    cl_event last_play;
    struct stretch *stretches;
    cl_mem *buffers;
    size_t stretch_count, buffer_count, launch_count;
    /* By the number of their launch. */
    struct command commands[];
};

static void recording_free(const clatch_backend_device *device, struct recording *recording)
{
    const clatch_cl_api *api = device->api;
    for (size_t i = 0; i < recording->stretch_count; i++)
        if (recording->stretches[i].tape)
            recording->recorder->release(device, recording->stretches[i].tape);
    for (size_t i = 0; i < recording->launch_count; i++)
        if (recording->commands[i].kernel)
            api->clReleaseKernel(recording->commands[i].kernel);
    for (size_t i = 0; i < recording->buffer_count; i++)
        api->clReleaseMemObject(recording->buffers[i]);
    if (recording->last_play)
        api->clReleaseEvent(recording->last_play);
    free(recording->stretches);
    free((void *)recording->buffers);
    free(recording);
}

static clatch_status add_command(clatch_queue *queue, struct recording *recording,
                                 const struct launch *launch, struct command *command)
{
    command->local = (size_t)launch->variant.group;
    command->global = command->local * (size_t)launch->groups;
    for (unsigned i = 0; i < launch->variant.family->buffer_count; i++) {
        const bool is_scratch = launch->buffers[i] == scratch_memory;
        const clatch_memory *memory = is_scratch ? queue->scratch : launch->buffers[i];
        recording->uses_scratch |= is_scratch;
        if (memory && memory->info.kind == CLATCH_MEMORY_BUFFER) {
            TRY(CALL_CL(queue->device, clRetainMemObject, memory->info.handle));
            recording->buffers[recording->buffer_count++] = memory->info.handle;
        } else if (memory) {
            command->has_addresses = true;
        }
    }
    return launch_make_kernel(queue, launch, &command->kernel);
}

/* Empty if that launch stays outside: a chain's arguments change, and pieces are long anyway. */
static struct stretch stretch_from(const struct recipe *recipe, size_t first)
{
    struct stretch stretch = {.first = first, .end = first};
    while (stretch.end < recipe->count &&
           stretch.end - first < recipe->device->replay.limits.most_commands) {
        const struct launch *launch = &recipe->launches[stretch.end];
        if (launch->chain || launch->piece_groups ||
            watchdog_parts(recipe->device, stretch.work, launch->work))
            break;
        stretch.work += launch->work;
        stretch.end++;
    }
    return stretch;
}

static clatch_status add_stretches(clatch_queue *queue, const struct recipe *recipe,
                                   struct recording *recording)
{
    recording->stretches = calloc(recipe->count, sizeof *recording->stretches);
    recording->buffers = (cl_mem *)calloc(recipe->count, MAX_KERNEL_BUFFERS * sizeof(cl_mem));
    REQUIRE_MEMORY(recording->stretches && recording->buffers);
    for (size_t first = 0; first < recipe->count;) {
        const struct stretch found = stretch_from(recipe, first);
        const size_t count = found.end - first;
        if (count < LEAST_REPLAYED_LAUNCHES) {
            first += launches_joined(&recipe->launches[first]);
            continue;
        }
        for (; first < found.end; first++)
            TRY(add_command(queue, recording, &recipe->launches[first],
                            &recording->commands[first]));
        struct stretch *stretch = &recording->stretches[recording->stretch_count++];
        *stretch = found;
        TRY(recording->recorder->record(queue, &recording->commands[found.first], count,
                                        &stretch->tape));
    }
    return CLATCH_OK;
}

static clatch_status record(clatch_queue *queue, const struct recipe *recipe, struct replay *replay)
{
    struct recording *made = calloc(1, sizeof *made + recipe->count * sizeof *made->commands);
    REQUIRE_MEMORY(made);
    made->recorder = replay->recorder;
    made->launch_count = recipe->count;
    const clatch_status status = add_stretches(queue, recipe, made);
    if (status != CLATCH_OK) {
        recording_free(queue->device, made);
        return status;
    }
    made->owner = replay;
    made->next_of_queue = queue->recordings;
    queue->recordings = replay->recording = made;
    return CLATCH_OK;
}

static bool is_playing(clatch_backend_device *device, const struct recording *recording)
{
    return recording->last_play && !has_ended(device, recording->last_play);
}

/* A call that fails has enqueued nothing. */
static bool plays(clatch_queue *queue, struct recording *recording, const struct stretch *stretch)
{
    cl_event event;
    if (recording->recorder->play(queue, stretch->tape, &event) != CLATCH_OK)
        return false;
    if (recording->last_play)
        queue->device->api->clReleaseEvent(recording->last_play);
    recording->last_play = event;
    return true;
}

/* Another queue may have taken the lane that the recipe was written or last run in. */
static clatch_status follow_lane(clatch_queue *queue, struct recipe *recipe, struct replay *replay)
{
    const int lane = lane_enter(queue);
    if (recipe->lane == lane)
        return CLATCH_OK;
    replay_forget(queue, replay);
    /* After a failure, the launches are of no one lane. */
    recipe->lane = -1;
    for (struct launch *launch = recipe->launches; launch < recipe->launches + recipe->count;
         launch++) {
        launch->variant.lane = lane;
        TRY(program_get(recipe->device, &launch->variant, NULL, &launch->program));
    }
    recipe->lane = lane;
    return CLATCH_OK;
}

clatch_status replay_run(clatch_queue *queue, struct recipe *recipe, struct replay *replay)
{
    clatch_backend_device *device = queue->device;
    replays_collect(queue, false);
    replay->has_played = false;
    TRY(follow_lane(queue, recipe, replay));
    TRY(launches_prepare(queue, recipe));
    if (replay->recorder && replay->runs < RECORDED_RUN && ++replay->runs == RECORDED_RUN &&
        record(queue, recipe, replay) != CLATCH_OK)
        device_log(device, CLATCH_LOG_DEBUG, "a graph is not recorded: %s", error_message());
    struct recording *recording = replay->recording;
    const bool is_ready =
        recording && (device->replay.limits.follows_itself || !is_playing(device, recording));
    size_t done = 0;
    for (size_t i = 0; is_ready && i < recording->stretch_count; i++) {
        const struct stretch *stretch = &recording->stretches[i];
        TRY(launch_between(queue, recipe, done, stretch->first));
        TRY(watchdog_admit(queue, stretch->work));
        done = plays(queue, recording, stretch) ? stretch->end : stretch->first;
        replay->has_played |= done == stretch->end;
        launches_count(recipe, &device->launches, done - stretch->first);
        launches_count(recipe, &device->replay.launches, done - stretch->first);
    }
    return launch_between(queue, recipe, done, recipe->count);
}

static void disown(struct replay *replay)
{
    if (replay->recording)
        replay->recording->owner = NULL;
    *replay = (struct replay){.recorder = replay->recorder};
}

void replay_forget(clatch_queue *queue, struct replay *replay)
{
    disown(replay);
    replays_collect(queue, false);
}

void replays_forget_scratch(clatch_queue *queue)
{
    for (struct recording *recording = queue->recordings; recording;
         recording = recording->next_of_queue)
        if (recording->owner && recording->uses_scratch)
            disown(recording->owner);
    replays_collect(queue, false);
}

void replays_collect(clatch_queue *queue, bool is_finished)
{
    for (struct recording **link = &queue->recordings; *link;) {
        struct recording *recording = *link;
        if (recording->owner || (!is_finished && is_playing(queue->device, recording))) {
            link = &recording->next_of_queue;
            continue;
        }
        *link = recording->next_of_queue;
        recording_free(queue->device, recording);
    }
}
