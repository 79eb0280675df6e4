#include "fake/wrapper/recordings.h"

#include "base/numbers.h"

enum {
    MAX_LAUNCHES = 256,
    /* Before it, only a command buffer that was made for it may be enqueued while it is pending. */
    REVISION_WITHOUT_PENDING = 908,
    SIMULTANEOUS_CAPABILITY = 1 << 2,
    BUFFER_FLAGS = 0x1293,
};

#define CHANGES(name) size_t name##_count, const void *name

struct recording {
    struct object object;
    struct queue *queue;
    bool is_final, follows_itself;
    int pending, count, limit;
    struct launch *launches[MAX_LAUNCHES];
};

struct play {
    struct command command;
    struct recording *recording;
};

cl_int get_recording_info(cl_device_info what, QUERY)
{
    const cl_uint revision = (cl_uint)wrapper.command_buffers;
    const cl_name_version extension = {
        CL_MAKE_VERSION(revision / 10000, revision / 100 % 100, revision % 100),
        "cl_khr_command_buffer"};
    if (what == RECORDABLE_QUEUE_MAX_SIZE)
        return wrapper.recordable_queues ? ANSWER(cl_uint, (cl_uint)wrapper.recordable_queues)
                                         : CL_INVALID_VALUE;
    if (!revision)
        return CL_INVALID_VALUE;
    if (what == COMMAND_BUFFER_CAPABILITIES)
        return ANSWER(cl_bitfield, wrapper.simultaneous_use ? SIMULTANEOUS_CAPABILITY : 0);
    return what == COMMAND_BUFFER_REQUIRED_PROPERTIES
               ? ANSWER(cl_bitfield, (cl_bitfield)wrapper.required_properties)
               : answer(&extension, sizeof extension, room, out, needed);
}

static void destroy_recording(void *self)
{
    struct recording *recording = self;
    for (int i = 0; i < recording->count; i++)
        launch_free(recording->launches[i]);
    if (recording->queue->recording == recording)
        recording->queue->recording = NULL;
    let_go(recording->queue);
}

static struct recording *create(cl_command_queue id, int64_t properties, int64_t limit)
{
    struct queue *queue = object_check(id, KIND_QUEUE);
    if (queue->properties != (cl_bitfield)properties)
        violation("a recording on a queue with the wrong properties");
    struct recording *recording =
        object_create(KIND_RECORDING, sizeof *recording, queue->object.context, destroy_recording);
    recording->queue = hold(queue);
    recording->limit = (int)min_i64(limit, MAX_LAUNCHES);
    return recording;
}

cl_int recording_add(struct recording *recording, RANGE)
{
    object_check(recording, KIND_RECORDING);
    if (recording->is_final || recording->count == recording->limit)
        violation("a launch for a recording that has ended or is full");
    const cl_int result =
        launch_create(recording->queue, RANGE_PASSED, &recording->launches[recording->count]);
    recording->count += result == CL_SUCCESS;
    return result;
}

static cl_int finalise(void *id)
{
    ENTER();
    struct recording *recording = object_check(id, KIND_RECORDING);
    if (recording->is_final)
        violation("a recording is ended twice");
    recording->is_final = true;
    return CL_SUCCESS;
}

static void run_play(void *self)
{
    const struct recording *recording =
        object_check(((struct play *)self)->recording, KIND_RECORDING);
    for (int i = 0; i < recording->count; i++) {
        const struct launch *launch =
            recording->launches[wrapper.plays_backwards ? recording->count - 1 - i : i];
        launch_require_live(launch);
        launch_run(launch);
        wrapper.played_launches++;
    }
}

static void end_play(void *self)
{
    struct recording *recording = ((struct play *)self)->recording;
    for (int i = 0; i < recording->count; i++)
        launch_end(recording->launches[i]);
    recording->pending--;
    let_go(recording);
}

static cl_int enqueue(cl_command_queue queue, struct recording *recording, WAITS)
{
    if (!recording->is_final || (recording->pending && !recording->follows_itself))
        violation("a recording is played that is open, or still pending");
    struct play *play = command_create(queue, sizeof *play, run_play, end_play);
    if (play->command.queue->properties & QUEUE_RECORDABLE)
        violation("a recording is played on a recordable queue");
    play->command.milliseconds = (int)wrapper.play_milliseconds;
    play->recording = hold(recording);
    recording->pending++;
    for (int i = 0; i < recording->count; i++)
        launch_begin(recording->launches[i], play->command.queue);
    return command_submit(play, false, WAITS_PASSED);
}

static cl_int release(void *id)
{
    return object_release(id, KIND_RECORDING);
}

static void *create_buffer(cl_uint count, const cl_command_queue *queues,
                           const cl_properties *properties, cl_int *error)
{
    ENTER_CREATING(error);
    const bool asks = properties && properties[0] == BUFFER_FLAGS && properties[1] == 1;
    const bool is_recent = wrapper.command_buffers >= REVISION_WITHOUT_PENDING;
    if (count != 1 || (properties && properties[asks ? 2 : 0]) ||
        (asks && (is_recent || !wrapper.simultaneous_use)))
        violation("a command buffer has queues or properties that the device does not take");
    struct recording *recording = create(*queues, wrapper.required_properties, MAX_LAUNCHES);
    recording->follows_itself = asks || is_recent;
    return created(recording, CL_SUCCESS, error);
}

/* Sync points count from 1. */
static cl_int add_to_buffer(void *buffer, cl_command_queue queue, const cl_properties *properties,
                            RANGE, cl_uint wait_count, const cl_uint *waits, cl_uint *sync_point,
                            void **mutable_command)
{
    ENTER();
    struct recording *recording = object_check(buffer, KIND_RECORDING);
    if (queue || properties || mutable_command || !wait_count != !waits ||
        (waits && (*waits == 0 || *waits > (cl_uint)recording->count)))
        violation("a recorded launch has arguments that need another extension, or a wrong wait");
    const cl_int result = recording_add(recording, RANGE_PASSED);
    if (sync_point)
        *sync_point = (cl_uint)recording->count;
    return result;
}

static cl_int enqueue_buffer(cl_uint count, const cl_command_queue *queues, void *buffer, WAITS)
{
    ENTER();
    struct recording *recording = object_check(buffer, KIND_RECORDING);
    return enqueue(count ? *queues : (cl_command_queue)recording->queue, recording, WAITS_PASSED);
}

static void *new_recording(cl_command_queue queue, cl_int *error)
{
    ENTER_CREATING(error);
    struct recording *recording = create(queue, QUEUE_RECORDABLE, wrapper.recordable_queues);
    recording->queue->recording = recording;
    return created(recording, CL_SUCCESS, error);
}

static cl_int enqueue_recording(cl_command_queue queue, void *recording, CHANGES(arguments),
                                CHANGES(offsets), CHANGES(globals), CHANGES(locals), WAITS)
{
    ENTER();
    if (arguments_count || arguments || offsets_count || offsets || globals_count || globals ||
        locals_count || locals)
        violation("the fake driver changes no recording");
    return enqueue(queue, object_check(recording, KIND_RECORDING), WAITS_PASSED);
}

static cl_int enqueue_svm_recording(cl_command_queue queue, void *recording, CHANGES(arguments),
                                    CHANGES(addresses), CHANGES(offsets), CHANGES(globals),
                                    CHANGES(locals), CHANGES(settings), WAITS)
{
    if (addresses_count || addresses || settings_count || settings)
        violation("the fake driver changes no recording");
    return enqueue_recording(queue, recording, arguments_count, arguments, offsets_count, offsets,
                             globals_count, globals, locals_count, locals, WAITS_PASSED);
}

void *find_recording_call(const char *name)
{
    const bool khronos = wrapper.command_buffers, qualcomm = wrapper.recordable_queues;
    const struct {
        const char *name;
        bool is_offered;
        void *address;
    } calls[] = {
        {"clCreateCommandBufferKHR", khronos, (void *)create_buffer},
        {"clCommandNDRangeKernelKHR", khronos, (void *)add_to_buffer},
        {"clFinalizeCommandBufferKHR", khronos, (void *)finalise},
        {"clEnqueueCommandBufferKHR", khronos, (void *)enqueue_buffer},
        {"clReleaseCommandBufferKHR", khronos, (void *)release},
        {"clNewRecordingQCOM", qualcomm, (void *)new_recording},
        {"clEndRecordingQCOM", qualcomm, (void *)finalise},
        {"clEnqueueRecordingQCOM", qualcomm, (void *)enqueue_recording},
        {"clEnqueueRecordingSVMQCOM", qualcomm && wrapper.svm, (void *)enqueue_svm_recording},
        {"clReleaseRecordingQCOM", qualcomm, (void *)release},
    };
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        if (calls[i].is_offered && strcmp(name, calls[i].name) == 0)
            return calls[i].address;
    return NULL;
}
