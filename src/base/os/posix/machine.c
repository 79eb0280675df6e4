#include "base/os/machine.h"

#include "base/hash.h"
#include "base/numbers.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/utsname.h>
#include <unistd.h>

void machine_describe(struct machine *machine)
{
    *machine = (struct machine){.name = "CPU"};
#ifdef _SC_LEVEL3_CACHE_SIZE
    machine->cache_bytes =
        max_i64(max_i64(sysconf(_SC_LEVEL3_CACHE_SIZE), sysconf(_SC_LEVEL2_CACHE_SIZE)), 0);
#endif
    FILE *file = fopen("/proc/cpuinfo", "re");
    if (!file)
        return;
    char line[256];
    /* The lines of the first processor end at an empty one. */
    while (fgets(line, sizeof line, file) && line[0] != '\n') {
        (void)sscanf(line, "model name : %127[^\n]", machine->name);
        (void)sscanf(line, "vendor_id : %63[^\n]", machine->vendor);
    }
    (void)fclose(file);
}

int machine_core_count(void)
{
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        return CPU_COUNT(&allowed);
    return (int)max_i64(sysconf(_SC_NPROCESSORS_ONLN), 1);
}

uint64_t machine_memory_bytes(void)
{
    return (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
}

uint64_t machine_identity(void)
{
    struct utsname system = {0};
    uname(&system);
    return hash_bytes(&system, sizeof system);
}

void *machine_allocate(size_t bytes)
{
    /* Huge pages spare large tensors most page faults and TLB misses. */
    const size_t cache_line = 64, huge_page = 2 << 20;
    const bool large = bytes >= 2 * huge_page;
    void *memory;
    if (posix_memalign(&memory, large ? huge_page : cache_line, bytes) != 0)
        return NULL;
    if (large)
        (void)madvise(memory, bytes, MADV_HUGEPAGE);
    return memory;
}

void machine_free(void *memory)
{
    free(memory);
}

void *addresses_reserve(size_t bytes, bool usable)
{
    void *start = mmap(NULL, bytes, usable ? PROT_READ | PROT_WRITE : PROT_NONE,
                       MAP_PRIVATE | MAP_ANONYMOUS | (usable ? MAP_NORESERVE : 0), -1, 0);
    return start == MAP_FAILED ? NULL : start;
}

bool addresses_set_usable(char *start, size_t bytes, bool usable)
{
    const size_t lead = (uintptr_t)start % (size_t)sysconf(_SC_PAGESIZE);
    return mprotect(start - lead, lead + bytes, usable ? PROT_READ | PROT_WRITE : PROT_NONE) == 0;
}

void addresses_release(void *start, size_t bytes)
{
    munmap(start, bytes);
}
