#include "base/os/private_files.h"

#include "base/error.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

/* Root can change anything anyway, and may have filled the cache of a container image. */
static bool is_private(const struct stat *status)
{
    return (status->st_uid == geteuid() || status->st_uid == 0) &&
           !(status->st_mode & (S_IWGRP | S_IWOTH));
}

/* A folder that cannot be made shows when the last one is opened. */
static void make_folders(char *path)
{
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, S_IRWXU);
        *slash = '/';
    }
}

static clatch_status check_folder(const struct private_folder *folder)
{
    struct stat own;
    struct stat parent;
    if (fstat(folder->fd, &own) != 0 || fstatat(folder->fd, "..", &parent, 0) != 0)
        return FAIL(CLATCH_ERROR_IO, "cannot examine %s: %s", folder->path, strerror(errno));
    if (!is_private(&own))
        return FAIL(CLATCH_ERROR_IO, "%s is not trusted, because other users can write to it",
                    folder->path);
    if ((parent.st_mode & S_IWOTH) && !(parent.st_mode & S_ISVTX))
        return FAIL(CLATCH_ERROR_IO,
                    "%s is not trusted, because other users can write to the folder that holds it",
                    folder->path);
    return CLATCH_OK;
}

clatch_status private_folder_open(const char *parent, const char *name, bool create,
                                  struct private_folder *folder)
{
    folder->fd = folder->lock = -1;
    if (!parent || !*parent)
        return create ? FAIL(CLATCH_ERROR_IO, "there is no cache folder") : CLATCH_OK;
    if (snprintf(folder->path, PATH_BYTES, "%s/%s", parent, name) >= PATH_BYTES)
        return FAIL(CLATCH_ERROR_IO, "the cache folder's path is longer than %d bytes", PATH_BYTES);
    if (create) {
        make_folders(folder->path);
        if (mkdir(folder->path, S_IRWXU) != 0 && errno != EEXIST)
            return FAIL(CLATCH_ERROR_IO, "cannot create %s: %s", folder->path, strerror(errno));
    }
    folder->fd = open(folder->path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (folder->fd < 0 && !create && errno == ENOENT)
        return CLATCH_OK;
    if (folder->fd < 0)
        return FAIL(CLATCH_ERROR_IO, "cannot open the folder %s: %s", folder->path,
                    strerror(errno));
    const clatch_status status = check_folder(folder);
    if (status != CLATCH_OK)
        private_folder_close(folder);
    return status;
}

void private_folder_close(struct private_folder *folder)
{
    if (folder->lock >= 0) {
        /* A child that the host forked meanwhile would otherwise keep holding it. */
        flock(folder->lock, LOCK_UN);
        close(folder->lock);
    }
    if (folder->fd >= 0)
        close(folder->fd);
    folder->fd = folder->lock = -1;
}

static clatch_status read_open_file(int file, size_t max_size, char **data, size_t *size)
{
    struct stat status;
    if (fstat(file, &status) != 0)
        return FAIL(CLATCH_ERROR_IO, "%s", strerror(errno));
    if (!S_ISREG(status.st_mode))
        return FAIL(CLATCH_ERROR_IO, "it is not a regular file");
    if (!is_private(&status))
        return FAIL(CLATCH_ERROR_IO, "it is not trusted, because other users can write to it");
    if ((uint64_t)status.st_size > max_size)
        return FAIL(CLATCH_ERROR_IO, "it is larger than %zu bytes", max_size);
    const size_t total = (size_t)status.st_size;
    char *bytes = malloc(total + 1);
    REQUIRE_MEMORY(bytes);
    for (size_t done = 0; done < total;) {
        const ssize_t length = TEMP_FAILURE_RETRY(read(file, bytes + done, total - done));
        if (length <= 0) {
            free(bytes);
            return length < 0 ? FAIL(CLATCH_ERROR_IO, "%s", strerror(errno))
                              : FAIL(CLATCH_ERROR_IO, "it shrank");
        }
        done += (size_t)length;
    }
    bytes[total] = '\0';
    *data = bytes;
    *size = total;
    return CLATCH_OK;
}

clatch_status private_file_read(const struct private_folder *folder, const char *name,
                                size_t max_size, char **data, size_t *size)
{
    *data = NULL;
    *size = 0;
    if (folder->fd < 0)
        return CLATCH_OK;
    /* Without O_NONBLOCK, a FIFO in the file's place would hang the host. */
    const int file = openat(folder->fd, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (file < 0 && errno == ENOENT)
        return CLATCH_OK;
    if (file < 0)
        return FAIL(CLATCH_ERROR_IO, "cannot open %s/%s: %s", folder->path, name, strerror(errno));
    const clatch_status status = read_open_file(file, max_size, data, size);
    close(file);
    if (status != CLATCH_OK)
        return FAIL(status, "cannot read %s/%s: %s", folder->path, name, error_message());
    return CLATCH_OK;
}

static bool write_pieces(int file, const struct file_piece *pieces, size_t piece_count)
{
    uint64_t total = 0;
    for (const struct file_piece *piece = pieces; piece < pieces + piece_count; piece++) {
        if (!file_size_is_allowed(total += piece->size))
            return false;
        const char *bytes = piece->bytes;
        for (size_t done = 0; done < piece->size;) {
            const ssize_t length =
                TEMP_FAILURE_RETRY(write(file, bytes + done, piece->size - done));
            if (length < 0)
                return false;
            done += (size_t)length;
        }
    }
    return true;
}

static int create_draft(const struct private_folder *folder, const char *name, char draft[NAME_MAX])
{
    uint64_t suffix;
    if (getentropy(&suffix, sizeof suffix) != 0)
        return -1;
    snprintf(draft, NAME_MAX, "%s.%016" PRIx64, name, suffix);
    return openat(folder->fd, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
}

clatch_status private_file_replace(const struct private_folder *folder, const char *name,
                                   const struct file_piece *pieces, size_t piece_count, bool sync)
{
    char draft[NAME_MAX];
    const int file = create_draft(folder, name, draft);
    if (file >= 0) {
        const bool written = write_pieces(file, pieces, piece_count) && (!sync || fsync(file) == 0);
        if (close(file) == 0 && written && renameat(folder->fd, draft, folder->fd, name) == 0)
            return CLATCH_OK;
    }
    error_set("cannot write %s/%s: %s", folder->path, name, strerror(errno));
    if (file >= 0)
        unlinkat(folder->fd, draft, 0);
    return CLATCH_ERROR_IO;
}

clatch_status private_folder_lock(struct private_folder *folder)
{
    /* The lock has a file of its own, since others are replaced while it is held. */
    folder->lock = openat(folder->fd, "lock", O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
    if (folder->lock < 0 || TEMP_FAILURE_RETRY(flock(folder->lock, LOCK_EX)) != 0)
        return FAIL(CLATCH_ERROR_IO, "cannot lock %s/lock: %s", folder->path, strerror(errno));
    return CLATCH_OK;
}

/* The time of change serves as the time of use, as many systems record no access times. */
void private_file_note_use(const struct private_folder *folder, const char *name)
{
    utimensat(folder->fd, name, NULL, AT_SYMLINK_NOFOLLOW);
}

void private_folder_list(const struct private_folder *folder, private_file_fn *visit,
                         void *user_data)
{
    struct dirent **files = NULL;
    const int count = scandirat(folder->fd, ".", &files, NULL, NULL);
    for (int i = 0; i < count; i++) {
        struct stat status;
        if (fstatat(folder->fd, files[i]->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0)
            visit(user_data, files[i]->d_name, status.st_size,
                  (double)status.st_mtim.tv_sec + (double)status.st_mtim.tv_nsec / 1e9);
        free(files[i]);
    }
    free(files);
}

void private_file_remove(const struct private_folder *folder, const char *name)
{
    unlinkat(folder->fd, name, 0);
}
