/* An entry is the program, the key and a trailer, in a file named by a hash of the key. The whole
 * key is compared, so a collision of hashes is only a miss. */
#include "opencl/runtime/disk_cache.h"

#include "base/error.h"
#include "base/folder_trim.h"
#include "base/hash.h"
#include "base/numbers.h"
#include "base/os/private_files.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FOLDER_NAME "programs"
#define MAGIC "clatch1"

enum {
    HASH_DIGITS = 16,
    NAME_BYTES = 64,
};

struct trailer {
    uint64_t data_size;
    uint64_t checksum;
    char magic[sizeof MAGIC];
};

/* The parts, each with its NUL so that no two lists give the same bytes. */
struct key {
    char *bytes;
    size_t size;
    char file_name[NAME_BYTES];
};

static clatch_status make_key(const char *const *parts, size_t part_count, struct key *key)
{
    key->size = 0;
    for (size_t i = 0; i < part_count; i++)
        key->size += strlen(parts[i]) + 1;
    key->bytes = calloc(key->size + 1, 1);
    REQUIRE_MEMORY(key->bytes);
    char *end = key->bytes;
    for (size_t i = 0; i < part_count; i++)
        end += sprintf(end, "%s", parts[i]) + 1;
    snprintf(key->file_name, NAME_BYTES, "%016" PRIx64 ".bin", hash_bytes(key->bytes, key->size));
    return CLATCH_OK;
}

static struct trailer make_trailer(const void *data, size_t size)
{
    return (struct trailer){size, hash_bytes(data, size), MAGIC};
}

/* Cuts `*size` down to the program at the start of the entry. */
static bool is_sound(const char *entry, size_t *size, const struct key *key)
{
    if (*size <= key->size + sizeof(struct trailer))
        return false;
    *size -= key->size + sizeof(struct trailer);
    const struct trailer trailer = make_trailer(entry, *size);
    return memcmp(entry + *size, key->bytes, key->size) == 0 &&
           memcmp(entry + *size + key->size, &trailer, sizeof trailer) == 0;
}

bool disk_cache_load(const char *cache_dir, const char *const *key_parts, size_t part_count,
                     unsigned char **data, size_t *size)
{
    struct private_folder folder;
    struct key key = {0};
    char *entry = NULL;
    const bool found = private_folder_open(cache_dir, FOLDER_NAME, false, &folder) == CLATCH_OK &&
                       make_key(key_parts, part_count, &key) == CLATCH_OK &&
                       private_file_read(&folder, key.file_name, DISK_CACHE_MAX_ENTRY_BYTES, &entry,
                                         size) == CLATCH_OK &&
                       is_sound(entry, size, &key);
    *data = found ? (unsigned char *)entry : NULL;
    if (found)
        private_file_note_use(&folder, key.file_name);
    else
        free(entry);
    free(key.bytes);
    private_folder_close(&folder);
    return found;
}

/* Entries, and drafts that a killed process left behind. Any other file is not ours to delete. */
static bool is_cache_file(const char *name)
{
    return strspn(name, "0123456789abcdef") == HASH_DIGITS &&
           strncmp(name + HASH_DIGITS, ".bin", strlen(".bin")) == 0 && strlen(name) < NAME_BYTES;
}

static clatch_status store_entry(const char *cache_dir, const struct key *key,
                                 const unsigned char *data, size_t size)
{
    const size_t overhead = key->size + sizeof(struct trailer);
    if (size == 0 || size > DISK_CACHE_MAX_ENTRY_BYTES ||
        size + overhead > DISK_CACHE_MAX_ENTRY_BYTES)
        return FAIL(CLATCH_ERROR_INVALID_ARGUMENT,
                    "a program of %zu bytes cannot be cached: an entry holds from 1 to %d bytes, "
                    "its key included",
                    size, DISK_CACHE_MAX_ENTRY_BYTES);
    struct private_folder folder;
    TRY(private_folder_open(cache_dir, FOLDER_NAME, true, &folder));
    struct trailer trailer = make_trailer(data, size);
    const struct file_piece pieces[] = {
        {data, size}, {key->bytes, key->size}, {&trailer, sizeof trailer}};
    const clatch_status status =
        private_file_replace(&folder, key->file_name, pieces, COUNT_OF(pieces), false);
    if (status == CLATCH_OK)
        private_folder_trim(&folder, is_cache_file, DISK_CACHE_MAX_BYTES);
    private_folder_close(&folder);
    return status;
}

clatch_status disk_cache_store(const char *cache_dir, const char *const *key_parts,
                               size_t part_count, const unsigned char *data, size_t size)
{
    struct key key;
    TRY(make_key(key_parts, part_count, &key));
    const clatch_status status = store_entry(cache_dir, &key, data, size);
    free(key.bytes);
    return status;
}
