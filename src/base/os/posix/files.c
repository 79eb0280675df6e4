#include "base/os/files.h"

#include "base/hash.h"

#include <errno.h>
#include <fnmatch.h>
#include <sys/resource.h>
#include <sys/stat.h>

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

bool name_matches(const char *name, const char *pattern)
{
    return fnmatch(pattern, name, FNM_CASEFOLD) == 0;
}
