#include "opencl/replay_trial.h"

#include "base/numbers.h"
#include "base/os/clocks.h"
#include "opencl/ops/dispatch.h"
#include "opencl/runtime/memory.h"
#include "opencl/runtime/queue.h"
#include "opencl/runtime/recorder.h"
#include "opencl/runtime/replay.h"
#include "opencl/targets/race.h"

enum {
    COPIES = 64,
    ROW_LENGTH = 256,
    ROW_BYTES = ROW_LENGTH * sizeof(float),
    /* The first two warm up and record. */
    ROUNDS = 7,
    /* Replay may take this much of the time of launches. A tie is not worth the risk. */
    MOST_PERCENT = 90,
};

/* Copy N takes row N to the next, so the first row reaches the last only if all run in order. */
struct relay {
    clatch_queue *queue;
    clatch_memory *rows;
    int turn;
};

static clatch_status open_relay(clatch_backend_device *device, struct relay *relay)
{
    TRY(queue_create(device, &relay->queue));
    TRY(memory_create(device, (size_t)(COPIES + 1) * ROW_BYTES, &relay->rows));
    struct recipe *recipe = &relay->queue->recipe;
    recipe_reset(recipe, relay->queue);
    recipe->is_trial = true;
    for (int64_t i = 0; i < COPIES; i++) {
        const clatch_task copy = {
            .kind = CLATCH_TASK_COPY,
            .batch_rank = 1,
            .operand_count = 2,
            .operands = {{relay->rows, (i + 1) * ROW_BYTES, CLATCH_F32, 1, {ROW_LENGTH}, {1}},
                         {relay->rows, i * ROW_BYTES, CLATCH_F32, 1, {ROW_LENGTH}, {1}}}};
        TRY(dispatch(recipe, &copy));
    }
    return CLATCH_OK;
}

static clatch_status run_relay(struct relay *relay, struct replay *replay, int64_t *time)
{
    clatch_queue *queue = relay->queue;
    float sent[ROW_LENGTH], received[ROW_LENGTH];
    relay->turn++;
    for (int i = 0; i < ROW_LENGTH; i++)
        sent[i] = (float)(relay->turn * ROW_LENGTH + i);
    TRY(transfer_write(queue, relay->rows, 0, sent, ROW_BYTES));
    TRY(queue_finish(queue));
    const int64_t start = clock_nanoseconds();
    TRY(replay_run(queue, &queue->recipe, replay));
    TRY(transfer_read(queue, relay->rows, (size_t)COPIES * ROW_BYTES, received, ROW_BYTES));
    *time = clock_nanoseconds() - start;
    for (int i = 0; i < ROW_LENGTH; i++)
        if (received[i] != sent[i])
            return FAIL(CLATCH_ERROR_DEVICE, "its self-test gave a wrong result");
    return CLATCH_OK;
}

static clatch_status judge(struct relay *relay, struct replay *replay)
{
    const clatch_backend_device *device = relay->queue->device;
    int64_t launched = INT64_MAX, replayed = INT64_MAX;
    for (int round = 0; round < ROUNDS; round++) {
        int64_t time;
        TRY(run_relay(relay, &(struct replay){0}, &time));
        launched = min_i64(launched, time);
        TRY(run_relay(relay, replay, &time));
        if (replay->has_played)
            replayed = min_i64(replayed, time);
    }
    if (replayed == INT64_MAX)
        return FAIL(CLATCH_ERROR_UNSUPPORTED, "the driver did not play its self-test");
    device_log(device, CLATCH_LOG_DEBUG, "%d launches take %.0f us, and %.0f us with %s", COPIES,
               (double)launched / 1000, (double)replayed / 1000, replay->recorder->extension);
    double gain = (double)launched / (double)max_i64(replayed, 1);
    if (!recall_gain(device, replay->recorder->extension, &gain))
        remember_gain(device, replay->recorder->extension, gain);
    return device->config->replay > 0 || gain * MOST_PERCENT >= 100
               ? CLATCH_OK
               : FAIL(CLATCH_ERROR_UNSUPPORTED, "it is no faster than launches");
}

static clatch_status try_recorder(clatch_backend_device *device, const struct recorder *recorder)
{
    if (recorder->is_opt_in && device->config->replay <= 0)
        return FAIL(CLATCH_ERROR_UNSUPPORTED, "only CLATCH_REPLAY=1 switches it on");
    /* Such a driver submits nothing, so it has nothing to save, and noise would decide the race. */
    if (device->info.type == CLATCH_DEVICE_CPU && device->config->replay <= 0)
        return FAIL(CLATCH_ERROR_UNSUPPORTED, "a device of CPU type gains nothing by it");
    device->replay.limits = (struct tape_limits){0};
    TRY(recorder->check(device, &device->replay.limits));
    struct relay relay = {0};
    struct replay replay = {.recorder = recorder};
    clatch_status status = open_relay(device, &relay);
    if (status == CLATCH_OK)
        status = judge(&relay, &replay);
    if (relay.queue) {
        replay_forget(relay.queue, &replay);
        queue_release(relay.queue);
    }
    memory_release(device, relay.rows);
    return status;
}

static const struct recorder *hold_trials(clatch_backend_device *device)
{
    for (int i = 0; i < RECORDER_COUNT; i++) {
        const struct recorder *recorder = recorders[i];
        if (!(device->replay.offered >> i & 1))
            continue;
        if (try_recorder(device, recorder) == CLATCH_OK) {
            device_log(device, CLATCH_LOG_INFO, "graphs replay with %s", recorder->extension);
            return recorder;
        }
        device_log(device, CLATCH_LOG_INFO, "graphs do without %s: %s", recorder->extension,
                   error_message());
    }
    return NULL;
}

/* A traced or out-of-order queue needs each launch's event. In a context of several devices, a
 * driver may decide at recording where a buffer's newest contents are. */
const struct recorder *choose_recorder(const clatch_queue *queue)
{
    clatch_backend_device *device = queue->device;
    const clatch_backend_config *config = device->config;
    if (config->replay < 0 || queue->has_properties || config->host_context ||
        config->parent_device)
        return NULL;
    LOCK_SCOPE(&device->replay.lock);
    if (!device->replay.is_decided)
        device->replay.recorder = hold_trials(device);
    device->replay.is_decided = true;
    return device->replay.recorder;
}
