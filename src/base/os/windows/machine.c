#include "base/os/machine.h"

#include "base/hash.h"
#include "base/os/windows/wide.h"

#include <malloc.h>
#include <stdlib.h>

#define PROCESSOR_KEY L"HARDWARE\\DESCRIPTION\\System\\CentralProcessor\\0"
#define VERSION_KEY L"SOFTWARE\\Microsoft\\Windows NT\\CurrentVersion"

static bool read_value(const wchar_t *key, const wchar_t *name, DWORD type, void *value,
                       DWORD bytes)
{
    return RegGetValueW(HKEY_LOCAL_MACHINE, key, name, type, NULL, value, &bytes) == ERROR_SUCCESS;
}

static void read_processor_text(const wchar_t *name, char *text, size_t room)
{
    wchar_t wide[128];
    if (!read_value(PROCESSOR_KEY, name, RRF_RT_REG_SZ, wide, sizeof wide))
        return;
    for (size_t length = wcslen(wide); length && wide[length - 1] == L' ';)
        wide[--length] = L'\0';
    narrow(wide, text, room);
}

static uint64_t largest_cache_bytes(void)
{
    DWORD bytes = 0;
    GetLogicalProcessorInformation(NULL, &bytes);
    SYSTEM_LOGICAL_PROCESSOR_INFORMATION *facts = bytes ? malloc(bytes) : NULL;
    uint64_t largest = 0;
    if (facts && GetLogicalProcessorInformation(facts, &bytes))
        for (size_t i = 0; i < bytes / sizeof *facts; i++)
            if (facts[i].Relationship == RelationCache && facts[i].Cache.Size > largest)
                largest = facts[i].Cache.Size;
    free(facts);
    return largest;
}

void machine_describe(struct machine *machine)
{
    *machine = (struct machine){.name = "CPU", .cache_bytes = largest_cache_bytes()};
    read_processor_text(L"ProcessorNameString", machine->name, sizeof machine->name);
    read_processor_text(L"VendorIdentifier", machine->vendor, sizeof machine->vendor);
}

/* The mask is empty once the process has threads in several groups of processors. */
int machine_core_count(void)
{
    DWORD_PTR allowed, present;
    if (GetProcessAffinityMask(GetCurrentProcess(), &allowed, &present) && allowed)
        return __builtin_popcountll(allowed);
    return (int)GetActiveProcessorCount(ALL_PROCESSOR_GROUPS);
}

uint64_t machine_memory_bytes(void)
{
    MEMORYSTATUSEX memory = {.dwLength = sizeof memory};
    GlobalMemoryStatusEx(&memory);
    return memory.ullTotalPhys;
}

uint64_t machine_identity(void)
{
    struct {
        wchar_t name[MAX_COMPUTERNAME_LENGTH + 1], build[16];
        DWORD revision;
    } system = {0};
    GetComputerNameW(system.name, &(DWORD){ARRAYSIZE(system.name)});
    read_value(VERSION_KEY, L"CurrentBuild", RRF_RT_REG_SZ, system.build, sizeof system.build);
    read_value(VERSION_KEY, L"UBR", RRF_RT_REG_DWORD, &system.revision, sizeof system.revision);
    return hash_bytes(&system, sizeof system);
}

void *machine_allocate(size_t bytes)
{
    const size_t cache_line = 64;
    return _aligned_malloc(bytes ? bytes : 1, cache_line);
}

void machine_free(void *memory)
{
    _aligned_free(memory);
}

void *addresses_reserve(size_t bytes, bool usable)
{
    return VirtualAlloc(NULL, bytes, MEM_RESERVE | (usable ? MEM_COMMIT : 0), PAGE_READWRITE);
}

/* To VirtualFree, no bytes would mean all that were reserved. */
bool addresses_set_usable(char *start, size_t bytes, bool usable)
{
    if (!bytes)
        return true;
    return usable ? VirtualAlloc(start, bytes, MEM_COMMIT, PAGE_READWRITE) != NULL
                  : VirtualFree(start, bytes, MEM_DECOMMIT);
}

void addresses_release(void *start, size_t bytes)
{
    (void)bytes;
    VirtualFree(start, 0, MEM_RELEASE);
}
