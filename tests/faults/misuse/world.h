/* The objects that random calls work on, and arguments that are now right and now absurd. */
#pragma once

#include "faults/rig.h"
#include "support/random.h"

enum {
    TENSORS = 12,
    STREAMS = 3,
    OTHERS = 2,
};

/* Places may be empty. Most objects are on the first device. */
extern struct world {
    struct random random;
    clatch_device *devices[2];
    clatch_stream *streams[STREAMS];
    clatch_tensor *tensors[TENSORS];
    clatch_event *events[OTHERS];
    clatch_graph *graphs[OTHERS];
    clatch_group *group;
    /* Small tensors mostly take this shape, so that ops often get operands that fit. */
    int rank;
    int64_t side;
    /* Keeps to f32, since each other type costs a driver a build. */
    bool is_frugal;
} world;

int pick(int count);
bool rarely(void);

int64_t any_number(int64_t below);
int any_int(int below);
double any_real(void);
clatch_dtype any_dtype(void);
clatch_op any_op(void);

/* Each may be NULL. Arrays have room for any rank, and last for a few more calls. */
const int64_t *any_shape(void);
const int64_t *any_strides(void);
const int *any_axes(void);
int any_rank(void);
clatch_device *any_device(void);
clatch_stream *any_stream(void);
clatch_tensor *any_tensor(void);
clatch_tensor *optional_tensor(void);
clatch_event *any_event(void);

/* Spoils the size that options begin with, now and then. */
const void *any_options(void *options);

/* Where a call puts what it makes, or NULL. world_settle moves it to a place in the world. */
void *any_result(void);
enum result_kind {
    MAKES_NOTHING,
    MAKES_TENSOR,
    MAKES_STREAM,
    MAKES_EVENT,
    MAKES_GRAPH,
};
void world_settle(enum result_kind kind, clatch_status status);

extern const struct call {
    const char *name;
    clatch_status (*make)(void);
    enum result_kind result;
    bool needs_builds;
} calls[];
extern const int call_count;
