/* The wrapping driver, as the tests see it, and a context whose objects are released together. */
#pragma once

#include "base/numbers.h"
#include "fake/scratch.h"
#include "fake/wrapper/wrapper.h"

#include <clatch/clatch.h>

#define ck_assert_works(call) ck_assert_msg((call) == CLATCH_OK, "%s", clatch_last_error())

/* Skips the program if the driver has no PoCL to wrap. It leaves this process without a driver. */
void require_pocl(void);

extern struct wrapper *driver;

/* Loads the driver in that pose, and has searches find only it. Each test has its own process. */
void driver_load(const char *pose);

/* Strict, with a cache in the test's scratch folder, and no probe. */
clatch_context_options rig_options(const char *device);

struct rig {
    clatch_context_options options;
    clatch_context *context;
    clatch_device *device;
    clatch_stream *stream;
    /* Changes the data, so that an earlier run's results are wrong ones. */
    int seed;
    size_t kept_count;
    struct {
        void *object;
        void (*release)(void *);
    } kept[64];
};

clatch_status rig_open(struct rig *rig, clatch_context_options options);
void rig_release_kept(struct rig *rig);
void rig_close(struct rig *rig);

/* Gives the place for an object that the rig will release, if the place is filled by then. */
#define KEPT(rig, type) ((clatch_##type **)rig_keep(rig, (void (*)(void *))clatch_##type##_release))
void **rig_keep(struct rig *rig, void (*release)(void *));

/* The newest of those. */
void *rig_last(const struct rig *rig);

/* What element `index` of a rig's inputs holds: a small whole number. */
float rig_value(const struct rig *rig, int64_t index);

/* Kept f32 tensors on the stream's device, which hold those values or NaN. */
clatch_status rig_input(struct rig *rig, clatch_stream *stream, int64_t rows, int64_t columns,
                        clatch_tensor **tensor);
clatch_status rig_output(struct rig *rig, clatch_stream *stream, int64_t rows, int64_t columns,
                         clatch_tensor **tensor);

/* Reads the tensor, and if that succeeds, asserts that it holds the values times `factor`. */
clatch_status rig_check(const struct rig *rig, clatch_stream *stream, const clatch_tensor *tensor,
                        double factor);
