/* Work on several devices: copies between any two, and groups that split an op among them.
 *
 * A group's op takes the arguments of the op for one device. The tensors are on the stream's
 * device, which need not be a member. Each member computes one slice of the output: in the tensors'
 * own memory if it can reach that, and otherwise on copies of the elements that it needs.
 *
 * Every call here that takes a stream comes after that stream's earlier work and before its later
 * work. It may block until it is done, and cannot be recorded in a graph. */
#ifndef CLATCH_GROUP_H
#define CLATCH_GROUP_H

#include <clatch/image.h>

/* clatch_group_create refuses more. */
#define CLATCH_MAX_GROUP_MEMBERS 256

typedef struct clatch_group clatch_group;

/* A device's speed depends on the work, so each kind has its own shares. */
typedef enum clatch_work_kind {
    CLATCH_WORK_ELEMENTWISE = 0,
    CLATCH_WORK_GEMM = 1,
    CLATCH_WORK_CONV2D = 2,
} clatch_work_kind;

/* Each counts from the group's creation. */
typedef enum clatch_group_counter_kind {
    /* Bytes of tensors that were copied because a member could not work on them where they lay. */
    CLATCH_GROUP_BYTES_COPIED = 0,
    /* How often the members' speeds were measured. */
    CLATCH_GROUP_MEASUREMENTS = 1,
} clatch_group_counter_kind;

/* Copies the elements of `x` to `out`, which has its type and shape. Each is on the device of its
 * own stream. Any two devices will do, of any contexts, and any strides. */
CLATCH_API clatch_status clatch_copy_between(clatch_stream *out_stream, clatch_tensor *out,
                                             clatch_stream *x_stream, const clatch_tensor *x);

/* The devices may be of any contexts and platforms, and the CPU device may be one. Each works with
 * the options of its own context, which the group keeps alive. None may be listed twice. */
CLATCH_API clatch_status clatch_group_create(size_t count, clatch_device *const *devices,
                                             clatch_group **group);
CLATCH_API void clatch_group_release(clatch_group *group);

/* The members are in the order that they were listed in. */
CLATCH_API size_t clatch_group_member_count(const clatch_group *group);
CLATCH_API clatch_device *clatch_group_member(const clatch_group *group, size_t index);

/* The counter's value at this moment. */
CLATCH_API uint64_t clatch_group_counter(const clatch_group *group,
                                         clatch_group_counter_kind counter);

/* The part of such work that each member gets. `count` is the number of members. Shares add up to
 * 1, and are equal until they are measured or set. */
CLATCH_API clatch_status clatch_group_get_shares(clatch_group *group, clatch_work_kind kind,
                                                 size_t count, double *shares);

/* Fixes the shares in proportion to `weights`, which are finite, not negative and not all 0. The
 * same input then gives the same bits.
 *
 * NULL `weights` bring back the default, where shares follow measured speed: the next op of the
 * kind first times the members on its own inputs, and so does any that is far larger. */
CLATCH_API clatch_status clatch_group_set_shares(clatch_group *group, clatch_work_kind kind,
                                                 size_t count, const double *weights);

/* These refuse what the op for one device refuses, before anything is written. If a member fails,
 * the message names it and the output is undefined. A group runs one op at a time. */
CLATCH_API clatch_status clatch_group_elementwise(clatch_group *group, clatch_stream *stream,
                                                  clatch_op op, clatch_tensor *out, int input_count,
                                                  const clatch_input *inputs);
CLATCH_API clatch_status clatch_group_gemm(clatch_group *group, clatch_stream *stream,
                                           clatch_tensor *c, const clatch_tensor *a,
                                           const clatch_tensor *b,
                                           const clatch_gemm_options *options);
CLATCH_API clatch_status clatch_group_conv2d(clatch_group *group, clatch_stream *stream,
                                             clatch_tensor *out, const clatch_tensor *x,
                                             const clatch_tensor *filters,
                                             const clatch_conv2d_options *options);

#endif
