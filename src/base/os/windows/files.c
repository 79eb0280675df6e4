#include "base/os/files.h"

#include "base/hash.h"
#include "base/os/windows/wide.h"

#include <ctype.h>

bool file_examine(const char *path, struct file_facts *facts)
{
    *facts = (struct file_facts){0};
    wchar_t wide[PATH_BYTES];
    const DWORD sharing = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;
    HANDLE file = wide_path(path, wide)
                      ? CreateFileW(wide, FILE_READ_ATTRIBUTES, sharing, NULL, OPEN_EXISTING,
                                    FILE_FLAG_BACKUP_SEMANTICS, NULL)
                      : INVALID_HANDLE_VALUE;
    BY_HANDLE_FILE_INFORMATION about;
    const bool found = file != INVALID_HANDLE_VALUE && GetFileInformationByHandle(file, &about);
    if (found) {
        const DWORD state[] = {about.nFileIndexHigh,
                               about.nFileIndexLow,
                               about.nFileSizeHigh,
                               about.nFileSizeLow,
                               about.ftLastWriteTime.dwHighDateTime,
                               about.ftLastWriteTime.dwLowDateTime};
        *facts = (struct file_facts){
            about.dwVolumeSerialNumber, (uint64_t)about.nFileIndexHigh << 32 | about.nFileIndexLow,
            hash_bytes(state, sizeof state), about.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY};
    } else {
        last_error_to_errno();
    }
    if (file != INVALID_HANDLE_VALUE)
        CloseHandle(file);
    return found;
}

FILE *file_create(const char *path)
{
    wchar_t wide[PATH_BYTES];
    if (wide_path(path, wide))
        return _wfopen(wide, L"wbN");
    last_error_to_errno();
    return NULL;
}

/* A process has no such limit here. */
bool file_size_is_allowed(uint64_t bytes)
{
    (void)bytes;
    return true;
}

/* Windows's shells know only * and ?. A mismatch goes back to the last star. */
bool name_matches(const char *name, const char *pattern)
{
    for (const char *after_star = NULL, *resume = name; *name || *pattern;) {
        if (*pattern == '*') {
            after_star = ++pattern;
            resume = name;
        } else if (*name && (*pattern == '?' ||
                             tolower((unsigned char)*pattern) == tolower((unsigned char)*name))) {
            pattern++;
            name++;
        } else if (after_star && *resume) {
            pattern = after_star;
            name = ++resume;
        } else {
            return false;
        }
    }
    return true;
}
