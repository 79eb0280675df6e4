/* Files are opened by path. The folder's handle keeps it from being moved or replaced meanwhile. */
#include "base/os/private_files.h"

#include "base/error.h"
#include "base/os/clocks.h"
#include "base/os/windows/trust.h"
#include "base/os/windows/wide.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define SHARE_ALL (FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE)

enum {
    MOST_TRIES_TO_REPLACE = 100,
    NANOSECONDS_BETWEEN_TRIES = 5000000,
};

static bool path_in(const struct private_folder *folder, const char *name, wchar_t wide[PATH_BYTES])
{
    char path[PATH_BYTES + MAX_PATH];
    snprintf(path, sizeof path, "%s\\%s", folder->path, name);
    return wide_path(path, wide);
}

/* A link is opened itself, and not followed. */
static HANDLE open_in(const struct private_folder *folder, const char *name, DWORD rights,
                      DWORD sharing, DWORD creation)
{
    wchar_t path[PATH_BYTES];
    struct private_access access;
    const bool may_create = creation != OPEN_EXISTING;
    if (!path_in(folder, name, path) || (may_create && !private_access_init(&access)))
        return INVALID_HANDLE_VALUE;
    return CreateFileW(path, rights, sharing, may_create ? &access.attributes : NULL, creation,
                       FILE_FLAG_OPEN_REPARSE_POINT | FILE_FLAG_BACKUP_SEMANTICS, NULL);
}

static bool was_missing(void)
{
    return GetLastError() == ERROR_FILE_NOT_FOUND || GetLastError() == ERROR_PATH_NOT_FOUND;
}

static clatch_status check(HANDLE file, DWORD kind, BY_HANDLE_FILE_INFORMATION *about)
{
    if (!GetFileInformationByHandle(file, about))
        return FAIL(CLATCH_ERROR_IO, "%s", last_error_text());
    if ((about->dwFileAttributes & (FILE_ATTRIBUTE_DIRECTORY | FILE_ATTRIBUTE_REPARSE_POINT)) !=
        kind)
        return FAIL(CLATCH_ERROR_IO, "it is not a %s", kind ? "folder" : "regular file");
    if (!handle_is_private(file))
        return FAIL(CLATCH_ERROR_IO, "it is not trusted, because other users can write to it");
    return CLATCH_OK;
}

/* A folder on the way that cannot be made shows in the last one. */
static bool make_folders(const struct private_folder *folder)
{
    wchar_t path[PATH_BYTES];
    struct private_access access;
    if (!wide_path(folder->path, path) || !private_access_init(&access))
        return false;
    for (wchar_t *end = wcschr(path + 1, L'\\'); end; end = wcschr(end + 1, L'\\')) {
        *end = L'\0';
        CreateDirectoryW(path, &access.attributes);
        *end = L'\\';
    }
    return CreateDirectoryW(path, &access.attributes) || GetLastError() == ERROR_ALREADY_EXISTS;
}

clatch_status private_folder_open(const char *parent, const char *name, bool create,
                                  struct private_folder *folder)
{
    folder->fd = folder->lock = -1;
    if (!parent || !*parent)
        return create ? FAIL(CLATCH_ERROR_IO, "there is no cache folder") : CLATCH_OK;
    if (snprintf(folder->path, PATH_BYTES, "%s\\%s", parent, name) >= PATH_BYTES)
        return FAIL(CLATCH_ERROR_IO, "the cache folder's path is longer than %d bytes", PATH_BYTES);
    if (create && !make_folders(folder))
        return FAIL(CLATCH_ERROR_IO, "cannot create %s: %s", folder->path, last_error_text());
    HANDLE handle =
        open_in(folder, ".", GENERIC_READ, FILE_SHARE_READ | FILE_SHARE_WRITE, OPEN_EXISTING);
    if (handle == INVALID_HANDLE_VALUE)
        return !create && was_missing() ? CLATCH_OK
                                        : FAIL(CLATCH_ERROR_IO, "cannot open the folder %s: %s",
                                               folder->path, last_error_text());
    folder->fd = HandleToLong(handle);
    if (check(handle, FILE_ATTRIBUTE_DIRECTORY, &(BY_HANDLE_FILE_INFORMATION){0}) == CLATCH_OK)
        return CLATCH_OK;
    private_folder_close(folder);
    return FAIL(CLATCH_ERROR_IO, "cannot use %s: %s", folder->path, error_message());
}

void private_folder_close(struct private_folder *folder)
{
    if (folder->lock != -1) {
        UnlockFileEx(LongToHandle(folder->lock), 0, 1, 0, &(OVERLAPPED){0});
        CloseHandle(LongToHandle(folder->lock));
    }
    if (folder->fd != -1)
        CloseHandle(LongToHandle(folder->fd));
    folder->fd = folder->lock = -1;
}

static clatch_status read_open_file(HANDLE file, size_t max_size, char **data, size_t *size)
{
    BY_HANDLE_FILE_INFORMATION about;
    TRY(check(file, 0, &about));
    if (about.nFileSizeHigh || about.nFileSizeLow > max_size)
        return FAIL(CLATCH_ERROR_IO, "it is larger than %zu bytes", max_size);
    char *bytes = calloc(1, (size_t)about.nFileSizeLow + 1);
    REQUIRE_MEMORY(bytes);
    DWORD length;
    const bool has_read = ReadFile(file, bytes, about.nFileSizeLow, &length, NULL);
    if (!has_read || length != about.nFileSizeLow) {
        error_set("%s", has_read ? "it shrank" : last_error_text());
        free(bytes);
        return CLATCH_ERROR_IO;
    }
    *data = bytes;
    *size = length;
    return CLATCH_OK;
}

clatch_status private_file_read(const struct private_folder *folder, const char *name,
                                size_t max_size, char **data, size_t *size)
{
    *data = NULL;
    *size = 0;
    if (folder->fd == -1)
        return CLATCH_OK;
    HANDLE file = open_in(folder, name, GENERIC_READ, SHARE_ALL, OPEN_EXISTING);
    if (file == INVALID_HANDLE_VALUE)
        return was_missing() ? CLATCH_OK
                             : FAIL(CLATCH_ERROR_IO, "cannot open %s\\%s: %s", folder->path, name,
                                    last_error_text());
    const clatch_status status = read_open_file(file, max_size, data, size);
    CloseHandle(file);
    if (status != CLATCH_OK)
        return FAIL(status, "cannot read %s\\%s: %s", folder->path, name, error_message());
    return CLATCH_OK;
}

static bool write_pieces(HANDLE file, const struct file_piece *pieces, size_t piece_count)
{
    DWORD length;
    for (const struct file_piece *piece = pieces; piece < pieces + piece_count; piece++)
        if (!WriteFile(file, piece->bytes, (DWORD)piece->size, &length, NULL) ||
            length != piece->size)
            return false;
    return true;
}

/* A file cannot be replaced while a reader or a virus scanner has it open. */
static bool move_over(const struct private_folder *folder, const char *draft, const char *name,
                      bool sync)
{
    wchar_t from[PATH_BYTES], to[PATH_BYTES];
    if (!path_in(folder, draft, from) || !path_in(folder, name, to))
        return false;
    for (int tries = 1;
         !MoveFileExW(from, to, MOVEFILE_REPLACE_EXISTING | (sync ? MOVEFILE_WRITE_THROUGH : 0));
         tries++) {
        if (tries == MOST_TRIES_TO_REPLACE ||
            (GetLastError() != ERROR_ACCESS_DENIED && GetLastError() != ERROR_SHARING_VIOLATION))
            return false;
        sleep_nanoseconds(NANOSECONDS_BETWEEN_TRIES);
    }
    return true;
}

clatch_status private_file_replace(const struct private_folder *folder, const char *name,
                                   const struct file_piece *pieces, size_t piece_count, bool sync)
{
    char draft[MAX_PATH];
    snprintf(draft, sizeof draft, "%s.%08lx%08" PRIx32, name, GetCurrentThreadId(),
             (uint32_t)clock_nanoseconds());
    HANDLE file = open_in(folder, draft, GENERIC_WRITE, 0, CREATE_NEW);
    if (file != INVALID_HANDLE_VALUE) {
        const bool written =
            write_pieces(file, pieces, piece_count) && (!sync || FlushFileBuffers(file));
        if (CloseHandle(file) && written && move_over(folder, draft, name, sync))
            return CLATCH_OK;
    }
    error_set("cannot write %s\\%s: %s", folder->path, name, last_error_text());
    if (file != INVALID_HANDLE_VALUE)
        private_file_remove(folder, draft);
    return CLATCH_ERROR_IO;
}

clatch_status private_folder_lock(struct private_folder *folder)
{
    HANDLE file = open_in(folder, "lock", GENERIC_READ | GENERIC_WRITE,
                          FILE_SHARE_READ | FILE_SHARE_WRITE, OPEN_ALWAYS);
    folder->lock = HandleToLong(file);
    if (file == INVALID_HANDLE_VALUE ||
        !LockFileEx(file, LOCKFILE_EXCLUSIVE_LOCK, 0, 1, 0, &(OVERLAPPED){0}))
        return FAIL(CLATCH_ERROR_IO, "cannot lock %s\\lock: %s", folder->path, last_error_text());
    return CLATCH_OK;
}

void private_folder_list(const struct private_folder *folder, private_file_fn *visit,
                         void *user_data)
{
    const double ticks_per_second = 1e7;
    wchar_t pattern[PATH_BYTES];
    WIN32_FIND_DATAW file;
    HANDLE search =
        path_in(folder, "*", pattern) ? FindFirstFileW(pattern, &file) : INVALID_HANDLE_VALUE;
    if (search == INVALID_HANDLE_VALUE)
        return;
    do {
        char name[3 * MAX_PATH];
        const FILETIME time = file.ftLastWriteTime;
        if (narrow(file.cFileName, name, sizeof name))
            visit(user_data, name, (int64_t)file.nFileSizeHigh << 32 | file.nFileSizeLow,
                  (double)((uint64_t)time.dwHighDateTime << 32 | time.dwLowDateTime) /
                      ticks_per_second);
    } while (FindNextFileW(search, &file));
    FindClose(search);
}

/* The time of change serves as the time of use, as access times may be switched off. */
void private_file_note_use(const struct private_folder *folder, const char *name)
{
    HANDLE file = open_in(folder, name, FILE_WRITE_ATTRIBUTES, SHARE_ALL, OPEN_EXISTING);
    if (file == INVALID_HANDLE_VALUE)
        return;
    FILETIME now;
    GetSystemTimeAsFileTime(&now);
    SetFileTime(file, NULL, NULL, &now);
    CloseHandle(file);
}

void private_file_remove(const struct private_folder *folder, const char *name)
{
    wchar_t path[PATH_BYTES];
    if (path_in(folder, name, path))
        DeleteFileW(path);
}
