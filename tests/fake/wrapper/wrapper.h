/* An ICD driver that has PoCL compile and run kernels, and does the rest itself, as strictly as the
 * specification allows:
 *
 * - No command runs until something waits for it, or polls it after a flush.
 * - Mapped buffers and coarse SVM have a host copy of their own, and unmapped SVM is unreadable.
 * - Buffers get their memory at first use.
 * - A failed command fails only those that were waiting for it, and clFinish says nothing.
 * - A recording keeps nothing alive, and must outlive its plays.
 * - What the specification leaves undefined aborts, with a message.
 *
 * FAKE_OPENCL sets the pose, as in "version=12 svm=0 without=clSVMAlloc".
 * No program builds whose source has the text in FAKE_OPENCL_UNBUILDABLE, and the launches of one
 * that has the text in FAKE_OPENCL_IDLE do nothing. Those with FAKE_OPENCL_UNLAUNCHABLE's are
 * refused. */
#pragma once

#include <clatch/loader.h>

#include <stdbool.h>

#define WRAPPER_LIBRARY TEST_LIBRARY_DIR "/fake-wrapper.so"

/* Each with its default. `version` is 11, 12 or 30, and `svm` 0, 1 for coarse or 2 for fine. A
 * kernel takes at least `kernel_milliseconds`, and a wait for it spins. `local_overhead` adds to
 * the local memory of each kernel that has any. `embedded` gives the first device that profile, in
 * which `int64` is optional. `oclgrind` takes that name, and calls from the main thread only.
 * `command_buffers` is that extension's revision, as 904 for 0.9.4, and `recordable_queues` the
 * most launches of a recording. The call that enqueues a launch takes `launch_microseconds`. */
#define WRAPPER_POSE(SETTING)            \
    SETTING(version, 30)                 \
    SETTING(driver_version, 1)           \
    SETTING(cpu, 0)                      \
    SETTING(devices, 1)                  \
    SETTING(svm, 1)                      \
    SETTING(unified_memory, 1)           \
    SETTING(group_limit, 256)            \
    SETTING(kernel_group_limit, 256)     \
    SETTING(local_memory, 32 << 10)      \
    SETTING(local_overhead, 0)           \
    SETTING(embedded, 0)                 \
    SETTING(int64, 1)                    \
    SETTING(oclgrind, 0)                 \
    SETTING(alignment, 512)              \
    SETTING(allocation_limit, 256 << 20) \
    SETTING(memory, 1 << 30)             \
    SETTING(intel, 0)                    \
    SETTING(amd, 0)                      \
    SETTING(compute_units, 4)            \
    SETTING(command_buffers, 0)          \
    SETTING(simultaneous_use, 0)         \
    SETTING(required_properties, 0)      \
    SETTING(recordable_queues, 0)        \
    SETTING(play_milliseconds, 0)        \
    SETTING(plays_backwards, 0)          \
    SETTING(launch_microseconds, 0)      \
    SETTING(kernel_milliseconds, 0)

#define WRAPPER_FIELD(name, initial) int64_t name;

/* Fails the one numbered `at`, counted from 1, or with `persists` that and all later ones. */
struct fault {
    int64_t count, at;
    bool persists;
};

static inline bool fault_strikes(struct fault *fault)
{
    fault->count++;
    return fault->at &&
           (fault->count == fault->at || (fault->persists && fault->count > fault->at));
}

/* Tests read and change this while no OpenCL call is running. */
struct wrapper {
    WRAPPER_POSE(WRAPPER_FIELD)
    /* Calls fail by returning `error`, and commands by ending with it as their status. A release
     * that fails still releases. Once calls fail for good, no command runs any more. */
    struct fault calls, commands;
    cl_int error;
    /* Objects that the host has not released, SVM allocations among them. */
    int64_t live_objects;
    int64_t rejected_binaries;
    /* Launches that have run, and those of them that were recorded. */
    int64_t launches, played_launches;
    /* The most work-groups that a queue has been given between two flushes. */
    int64_t most_groups_in_a_job;
};

CLATCH_API extern struct wrapper wrapper;
