#include "fake/scratch.h"

#include <fcntl.h>
#include <ftw.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define PARENT TEST_BUILD_DIR "/test-cache"

static struct allocation {
    struct allocation *next;
    char bytes[];
} * allocations;

static const char *folder;

static char *allocate(size_t size)
{
    struct allocation *allocation = calloc(1, sizeof *allocation + size + 1);
    ck_assert_ptr_nonnull(allocation);
    allocation->next = allocations;
    allocations = allocation;
    return allocation->bytes;
}

void assert_contains(const char *text, const char *part, int line)
{
    ck_assert_msg(text && strstr(text, part), "line %d: \"%s\" lacks \"%s\"", line,
                  text ? text : "(null)", part);
}

const char *scratch_format(const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    const int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    ck_assert_int_ge(length, 0);
    char *kept = memcpy(allocate((size_t)length), text, (size_t)length);
    free(text);
    return kept;
}

void scratch_create(void)
{
    char pattern[] = PARENT "/scratch-XXXXXX";
    mkdir(PARENT, S_IRWXU);
    ck_assert_ptr_nonnull(mkdtemp(pattern));
    folder = scratch_format("%s", pattern);
}

static int remove_file(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

void scratch_remove(void)
{
    ck_assert_int_eq(nftw(folder, remove_file, 8, FTW_DEPTH | FTW_PHYS), 0);
    while (allocations) {
        struct allocation *next = allocations->next;
        free(allocations);
        allocations = next;
    }
}

const char *scratch_path(const char *name)
{
    return scratch_format("%s/%s", folder, name);
}

char *scratch_read(const char *path, size_t *size)
{
    struct stat status = {0};
    const int file = open(path, O_RDONLY);
    ck_assert_msg(file >= 0 && fstat(file, &status) == 0, "cannot read %s", path);
    char *bytes = allocate((size_t)status.st_size);
    ck_assert_int_eq(read(file, bytes, (size_t)status.st_size), status.st_size);
    close(file);
    if (size)
        *size = (size_t)status.st_size;
    return bytes;
}

void scratch_write(const char *path, const void *data, size_t size)
{
    const int file = open(path, O_WRONLY | O_CREAT | O_TRUNC, S_IRUSR | S_IWUSR);
    ck_assert_msg(file >= 0, "cannot write %s", path);
    ck_assert_int_eq(write(file, data, size), (ssize_t)size);
    close(file);
}
