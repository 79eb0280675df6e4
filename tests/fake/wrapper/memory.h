/* Buffers and SVM. */
#pragma once

#include "fake/wrapper/objects.h"

struct memory {
    struct object object;
    /* For a sub-buffer. */
    struct memory *parent;
    size_t origin, bytes;
    cl_mem_flags flags;
    bool is_svm, is_committed;
    /* What kernels see, and what the host does: for a buffer, from its first mapping on. */
    char *on_device, *on_host;
    struct memory *next_svm;
    /* Commands that use it and have not ended. */
    int user_count;
    /* The one mapping, as the host has asked for it and as it has been carried out. */
    struct {
        size_t offset, bytes;
        cl_map_flags flags;
    } mapping;
    bool is_mapped;
};

/* The allocation that holds the address, or NULL. */
struct memory *svm_find(const void *address);

/* For the time that a command waits. Both take NULL. */
void memory_begin_use(struct memory *memory);
void memory_end_use(struct memory *memory);

/* Gives a buffer its memory, or returns false if the device is full. */
bool memory_commit(struct memory *memory);

/* For a command that is running. */
char *memory_on_device(const struct memory *memory, size_t offset, size_t bytes);

void require_svm(void);
void add_transfer_calls(cl_icd_dispatch *table);
