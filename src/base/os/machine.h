/* What the operating system says about the processor and its memory. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct machine {
    char name[128];
    char vendor[64];
    /* The last-level cache, or 0 if unknown. */
    uint64_t cache_bytes;
};

void machine_describe(struct machine *machine);
uint64_t machine_memory_bytes(void);

/* The cores that this process may use. */
int machine_core_count(void);

/* A hash of the machine's name and of its system's version. */
uint64_t machine_identity(void);

/* Memory on a multiple of 64 bytes, or NULL. */
void *machine_allocate(size_t bytes);
void machine_free(void *memory);

/* Addresses that nothing else gets, or NULL. Usable pages cost nothing until they are touched, and
 * touching others is a fault. A change applies to each page that the range reaches. */
void *addresses_reserve(size_t bytes, bool usable);
bool addresses_set_usable(char *start, size_t bytes, bool usable);
void addresses_release(void *start, size_t bytes);
