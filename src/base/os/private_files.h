/* Files under the cache folder that no other user can have written. */
#pragma once

#include "base/os/files.h"

#include <clatch/status.h>

struct private_folder {
    /* The system's handle, which has 32 bits everywhere. -1 if the folder does not exist. It then
     * reads as empty. */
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

/* The time of the last use is in seconds, from any start. */
typedef void private_file_fn(void *user_data, const char *name, int64_t bytes, double last_use);
void private_folder_list(const struct private_folder *folder, private_file_fn *visit,
                         void *user_data);
void private_file_note_use(const struct private_folder *folder, const char *name);
void private_file_remove(const struct private_folder *folder, const char *name);
