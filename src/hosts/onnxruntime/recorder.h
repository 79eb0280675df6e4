/* Turns nodes into Clatch's ops, for one set of input shapes.
 *
 * The first failure sticks. After it, functions do nothing and give NULL or zeros, so the
 * operations need not check each step. The recorder owns every tensor that it hands out. */
#pragma once

#include "alarms.h"

struct recorder {
    struct model *model;
    /* Those of the recording, or NULL without one, as when weights are packed. */
    struct alarms *alarms;
    /* Even the values that could stay f16 are held in f32. */
    bool widens_all;
    /* The session's stream, which is recording. */
    clatch_stream *device_stream;
    /* The node at hand and its stream: that one, or for arithmetic on shapes the CPU's. */
    const struct node *node;
    clatch_stream *stream;
    OrtStatus *failure;
    struct kept_tensor *kept;
    struct answer *answers;
    /* Where a call puts its new tensor, for `keep`. */
    clatch_tensor *made;
};

/* Records the nodes, whose inputs must have their tensors. */
void recorder_add_nodes(struct recorder *recorder, const struct node *nodes, size_t count);

/* Takes the tensors from all values but constants, releases them, and returns the failure. */
OrtStatus *recorder_finish(struct recorder *recorder);

/* Fails the recording, and gives NULL. */
void *refuse_for(struct recorder *recorder, const char *cause);
#define refuse(recorder, ...) refuse_for((recorder), MESSAGE(__VA_ARGS__))

/* What an allocation gave. NULL fails the recording. */
void *allocated(struct recorder *recorder, void *memory);

/* Whether this and all earlier calls succeeded. */
bool check(struct recorder *recorder, clatch_status status);

/* The output of a call, if this and all earlier calls succeeded. */
static inline clatch_tensor *result(struct recorder *recorder, clatch_status status,
                                    clatch_tensor *out)
{
    return check(recorder, status) ? out : NULL;
}

/* Hands the tensor that a call has put in `made` to the recorder. */
clatch_tensor *keep(struct recorder *recorder, clatch_status status);
clatch_tensor *new_on_host(struct recorder *recorder, clatch_dtype dtype, int rank,
                           const int64_t *shape);

/* A value's tensor, while the session's stream is at hand. One that only the CPU has is uploaded.
 */
clatch_tensor *device_tensor(struct recorder *recorder, struct value *value);

/* An input of the node where the node runs, or NULL if it is absent. */
clatch_tensor *input(struct recorder *recorder, int index);

/* An input wherever it is, for its shape. */
const clatch_tensor *input_anywhere(const struct recorder *recorder, int index);

/* Ignored if the node has no such output. */
void set_output(struct recorder *recorder, int index, clatch_tensor *tensor);

/* The type in which the node holds results of `dtype`: f32 for f16, unless they stay f16. */
clatch_dtype held_type(const struct recorder *recorder, clatch_dtype dtype);

/* The held type of an output, or 0 if it is absent. */
clatch_dtype output_type(const struct recorder *recorder, int index);

/* The elements of an input that the operation reads on the host. None if it is absent. */
struct integers host_integers(struct recorder *recorder, int index);

/* The attribute, in opsets that have it, or else that input. */
struct integers listed_integers(struct recorder *recorder, const char *attribute, int index);

/* Such an input of one element, or a constant of one element, as a scalar. */
clatch_input host_scalar(struct recorder *recorder, int index);

/* Like host_integers and host_scalar, but these leave symbols as they are where the device runs the
 * node. Only ops/lengths.c and the core may then work on the numbers. */
struct integers host_lengths(struct recorder *recorder, int index);
clatch_input host_length(struct recorder *recorder, int index);

/* A cast and packed copy of a tensor of the CPU's. It lasts as long as the recorder. */
void *host_elements(struct recorder *recorder, const clatch_tensor *tensor, clatch_dtype dtype);

/* What a tensor follows from. */
struct question {
    const char *topic;
    const clatch_tensor *tensors[3];
    int64_t numbers[2];
};

/* Where the recording keeps the answer, so that all layers share one: NULL until it is set. Without
 * memory, the place itself is NULL. */
clatch_tensor **remembered(struct recorder *recorder, struct question question);

/* A list on the device that the node keeps from run to run. The first call gives its elements. */
clatch_tensor *lasting(struct recorder *recorder, clatch_dtype dtype, int64_t count,
                       const void *data);

/* Elements in the CPU's memory as a tensor where the node runs. */
clatch_tensor *literal(struct recorder *recorder, clatch_dtype dtype, int rank,
                       const int64_t *shape, const void *data);
