#include "base/os/files.h"

#include "base/hash.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

bool file_examine(const char *path, struct file_facts *facts)
{
    struct stat status;
    *facts = (struct file_facts){0};
    if (stat(path, &status) != 0)
        return false;
    const int64_t state[] = {(int64_t)status.st_ino, status.st_size,        status.st_mtim.tv_sec,
                             status.st_mtim.tv_nsec, status.st_ctim.tv_sec, status.st_ctim.tv_nsec};
    *facts = (struct file_facts){status.st_dev, status.st_ino, hash_bytes(state, sizeof state),
                                 S_ISDIR(status.st_mode)};
    return true;
}

int64_t file_read_start(const char *path, char *bytes, size_t room)
{
    const int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return -1;
    const ssize_t length = read(file, bytes, room);
    close(file);
    return length;
}

FILE *file_create(const char *path)
{
    return fopen(path, "we");
}

bool file_size_is_allowed(uint64_t bytes)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || bytes <= limit.rlim_cur)
        return true;
    errno = EFBIG;
    return false;
}

static int compare_names(const struct dirent **a, const struct dirent **b)
{
    return strcmp((*a)->d_name, (*b)->d_name);
}

bool folder_list(const char *folder, void (*visit)(void *user_data, const char *path),
                 void *user_data)
{
    struct dirent **entries;
    const int count = scandir(folder, &entries, NULL, compare_names);
    if (count < 0)
        return false;
    for (int i = 0; i < count; i++) {
        char path[PATH_BYTES + sizeof entries[i]->d_name];
        snprintf(path, sizeof path, "%s/%s", folder, entries[i]->d_name);
        visit(user_data, path);
        free(entries[i]);
    }
    free(entries);
    return true;
}

bool name_matches(const char *name, const char *pattern)
{
    return fnmatch(pattern, name, FNM_CASEFOLD) == 0;
}
