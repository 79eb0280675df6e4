/* Files under the cache folder that no other user can have written. */
#pragma once

#include "base/os/files.h"

#include <clatch/status.h>

struct private_folder {
    /* -1 if the folder does not exist. It then reads as empty. */
    int fd;
    /* -1 unless the folder is locked. */
    int lock;
    char path[PATH_BYTES];
};

/* Opens `parent`/`name`. With `create`, missing folders are made for this user alone. */
clatch_status private_folder_open(const char *parent, const char *name, bool create,
                                  struct private_folder *folder);
void private_folder_close(struct private_folder *folder);

/* The caller frees `*data`, which has a NUL after it. It is NULL if there is no such file. */
clatch_status private_file_read(const struct private_folder *folder, const char *name,
                                size_t max_size, char **data, size_t *size);

struct file_piece {
    const void *bytes;
    size_t size;
};

/* Readers see the old contents or the new, never a mix. The new ones are first written to a file
 * whose name begins with `name`. With `sync`, they also survive a power cut. */
clatch_status private_file_replace(const struct private_folder *folder, const char *name,
                                   const struct file_piece *pieces, size_t piece_count, bool sync);

/* Waits until no other thread or process has the folder's lock, and holds it till the close. */
clatch_status private_folder_lock(struct private_folder *folder);

/* Of the files that may go, deletes those that were used longest ago, until the rest take at most
 * so many bytes on the disk. */
void private_folder_trim(const struct private_folder *folder, bool (*may_go)(const char *name),
                         int64_t most_bytes);
void private_file_note_use(const struct private_folder *folder, const char *name);
