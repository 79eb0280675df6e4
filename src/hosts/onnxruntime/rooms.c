#include "rooms.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

struct room {
    atomic_int references;
    _Atomic int64_t length;
    clatch_tensor *whole;
};

OrtStatus *room_create(clatch_device *device, const struct host_tensor *like, int64_t length,
                       struct room **room)
{
    clatch_tensor *whole;
    ORT_TRY(
        host_status(clatch_tensor_create(device, like->dtype, like->rank, like->shape, &whole)));
    if (!(*room = malloc(sizeof **room))) {
        clatch_tensor_release(whole);
        return host_out_of_memory();
    }
    **room = (struct room){1, length, whole};
    return NULL;
}

struct room *room_retain(struct room *room)
{
    room->references++;
    return room;
}

void room_release(struct room *room)
{
    if (room && --room->references == 0) {
        clatch_tensor_release(room->whole);
        free(room);
    }
}

bool room_extend(struct room *room, const struct host_tensor *like, int64_t from, int64_t length)
{
    return clatch_tensor_dtype(room->whole) == like->dtype &&
           memcmp(clatch_tensor_shape(room->whole), like->shape, CACHE_RANK * sizeof from) == 0 &&
           atomic_compare_exchange_strong(&room->length, &from, length);
}

clatch_device *room_device(const struct room *room)
{
    return clatch_tensor_device(room->whole);
}

clatch_status room_view(const struct room *room, int64_t length, clatch_tensor **view)
{
    return clatch_tensor_slice(room->whole, CACHE_KEYS, 0, length, 1, view);
}
