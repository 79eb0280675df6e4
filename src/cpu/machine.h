/* What the operating system says about the processor and its memory. */
#ifndef CLATCH_CPU_MACHINE_H
#define CLATCH_CPU_MACHINE_H

#include <stddef.h>
#include <stdint.h>

struct machine {
    char name[128];
    char vendor[64];
    /* The cores that this process may use. */
    int cores;
    uint64_t memory_bytes;
    /* The last-level cache, or 0 if unknown. */
    uint64_t cache_bytes;
};

void machine_describe(struct machine *machine);

/* Memory to free(), on a multiple of 64 bytes, or NULL. */
void *machine_allocate(size_t bytes);

#endif
