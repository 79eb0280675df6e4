/* The memory of a KV cache that grows in place. Several of the host's tensors may be its first
 * keys, each up to its own length. Keys past the longest of them are zeros. */
#pragma once

#include "host.h"

/* A cache is [B, H, keys, D]. */
enum {
    CACHE_KEYS = 2,
    CACHE_RANK = 4,
};

struct room;

/* With undefined contents, and `length` keys taken. */
OrtStatus *room_create(clatch_device *device, const struct host_tensor *like, int64_t length,
                       struct room **room);
struct room *room_retain(struct room *room);
void room_release(struct room *room);

/* Takes the keys up to `length`, if the room has the shape of `like` and none after `from` is
 * taken. */
bool room_extend(struct room *room, const struct host_tensor *like, int64_t from, int64_t length);

clatch_device *room_device(const struct room *room);

/* Its first keys. */
clatch_status room_view(const struct room *room, int64_t length, clatch_tensor **view);
