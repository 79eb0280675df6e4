/* An entry is a fingerprint, the marks and the list of files. The fingerprint covers the search,
 * the entry's own contents and the files' present state, so any change or damage is a miss. */
#include "loader/probe/verdicts.h"

#include "base/hash.h"
#include "base/numbers.h"
#include "base/os/drivers.h"
#include "base/os/environment.h"
#include "base/os/machine.h"
#include "base/os/private_files.h"
#include "base/typed_text.h"
#include "loader/probe/report.h"

#include <stdio.h>
#include <stdlib.h>

#define FOLDER_NAME "drivers"

enum {
    /* Searches share this many files, which bounds the folder. */
    SLOT_COUNT = 251,
    NAME_BYTES = 16,
};

static uint64_t mix_text(uint64_t hash, const char *text)
{
    return hash_mix(hash, text ? hash_bytes(text, strlen(text)) : 0);
}

static uint64_t mix_file(uint64_t hash, const char *path)
{
    struct file_facts facts;
    file_examine(path, &facts);
    return hash_mix(mix_text(hash, path), facts.stamp);
}

/* Whatever decides which files get loaded, and the machine whose kernel they talk to. */
static uint64_t identify_search(const clatch_loader *loader, char name[NAME_BYTES])
{
    static const char *const variables[] = {"LD_LIBRARY_PATH",    "LD_PRELOAD",
                                            "OCL_ICD_VENDORS",    "OCL_ICD_FILENAMES",
                                            "OPENCL_VENDOR_PATH", "OPENCL_LAYERS"};
    uint64_t hash = mix_text(machine_identity(), PACKAGE_VERSION);
    for (size_t i = 0; i < COUNT_OF(variables); i++)
        hash = mix_text(hash, environment_get(variables[i]));
    for (size_t i = 0; i < loader->candidates.count; i++)
        hash = mix_text(hash, candidate_at(loader, i)->name);
    snprintf(name, NAME_BYTES, "%u.bin", (unsigned)(hash % SLOT_COUNT));
    return hash;
}

/* The registry counts even for a named library, which may be an ICD loader. */
static uint64_t fingerprint(uint64_t search, const char *marks, const char *files)
{
    uint64_t hash = hash_mix(mix_text(search, marks), registry_stamp());
    for (const char *file = files; *file; file = next_string(file))
        hash = mix_file(hash, file);
    return hash;
}

static bool is_valid(uint64_t search, const char *entry, size_t size, size_t mark_count)
{
    uint64_t stored;
    if (size < sizeof stored + mark_count + 2 || entry[size - 1] || entry[size - 2])
        return false;
    memcpy(&stored, entry, sizeof stored);
    const char *marks = entry + sizeof stored;
    return strlen(marks) == mark_count && stored == fingerprint(search, marks, next_string(marks));
}

void verdicts_recall(const clatch_loader *loader, const char *cache_dir, char *marks)
{
    char name[NAME_BYTES], *entry = NULL;
    size_t size;
    const uint64_t search = identify_search(loader, name);
    struct private_folder folder;
    if (private_folder_open(cache_dir, FOLDER_NAME, false, &folder) == CLATCH_OK &&
        private_file_read(&folder, name, 2 * (size_t)MAX_REPORT_BYTES, &entry, &size) ==
            CLATCH_OK &&
        is_valid(search, entry, size, loader->candidates.count))
        memcpy(marks, entry + sizeof search, loader->candidates.count);
    free(entry);
    private_folder_close(&folder);
}

void verdicts_remember(const clatch_loader *loader, const char *cache_dir, const char *marks,
                       const char *files)
{
    char name[NAME_BYTES];
    uint64_t print = fingerprint(identify_search(loader, name), marks, files);
    const char *last = files;
    while (*last)
        last = next_string(last);
    const struct file_piece pieces[] = {
        {&print, sizeof print}, {marks, strlen(marks) + 1}, {files, (size_t)(last - files) + 1}};
    struct private_folder folder;
    if (private_folder_open(cache_dir, FOLDER_NAME, true, &folder) == CLATCH_OK)
        private_file_replace(&folder, name, pieces, COUNT_OF(pieces), false);
    private_folder_close(&folder);
}
