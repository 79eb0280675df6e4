/* The ranges of addresses that this library handed out or was told of. */
#pragma once

#include "failure.h"

enum region_origin {
    REGION_ALLOCATED,
    /* The host's memory, which launches copy to the device and back. */
    REGION_REGISTERED,
    /* Host memory in place of an allocation that failed, since generated code checks for none. */
    REGION_STAND_IN,
};

struct region {
    char *start;
    size_t bytes;
    enum region_origin origin;
    bool is_host_shared;
    /* Of an allocation: what to free, which aligning may have put before `start`, and how. */
    char *base;
    clatch_memory_kind kind;
    struct engine *engine;
};

/* Fails if it overlaps another. */
bool regions_add(const struct region *region);

/* Both return whether there was such a region. */
bool regions_find(const void *address, struct region *region);
bool regions_remove(const void *start, bool is_registered, struct region *region);

/* Fills every region that the host can read with POISON. */
void regions_poison(void);

/* Bytes of this are NaN in every floating-point type, and -1 in every integer type. */
#define POISON 0xFF
