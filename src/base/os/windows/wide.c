#include "base/os/windows/wide.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

wchar_t *wide_copy(const char *text)
{
    const int length = MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, text, -1, NULL, 0);
    wchar_t *wide = length ? calloc((size_t)length, sizeof *wide) : NULL;
    if (wide)
        MultiByteToWideChar(CP_UTF8, 0, text, -1, wide, length);
    return wide;
}

char *narrow_copy(const wchar_t *text)
{
    const size_t room = 3 * wcslen(text) + 1;
    char *bytes = malloc(room);
    if (bytes)
        narrow(text, bytes, room);
    return bytes;
}

bool widen(const char *text, wchar_t wide[PATH_BYTES])
{
    return MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, text, -1, wide, PATH_BYTES);
}

bool narrow(const wchar_t *text, char *bytes, size_t room)
{
    if (WideCharToMultiByte(CP_UTF8, 0, text, -1, bytes, (int)room, NULL, NULL))
        return true;
    *bytes = '\0';
    return false;
}

bool wide_path(const char *path, wchar_t wide[PATH_BYTES])
{
    static const wchar_t on_drive[] = L"\\\\?\\", on_share[] = L"\\\\?\\UNC";
    /* A folder must leave room for a short name. */
    const DWORD longest_plain = MAX_PATH - 13, room = PATH_BYTES - ARRAYSIZE(on_share);
    wchar_t given[PATH_BYTES];
    const DWORD length = widen(path, given) ? GetFullPathNameW(given, room, wide, NULL) : 0;
    if (length >= room)
        SetLastError(ERROR_FILENAME_EXCED_RANGE);
    if (!length || length >= room)
        return false;
    if (length <= longest_plain || wcsncmp(wide, on_drive, wcslen(on_drive)) == 0)
        return true;
    const bool is_on_share = wide[0] == L'\\';
    const wchar_t *prefix = is_on_share ? on_share : on_drive;
    wmemmove(wide + wcslen(prefix), wide + is_on_share, length + 1 - is_on_share);
    wmemcpy(wide, prefix, wcslen(prefix));
    return true;
}

static bool is_separator(char letter)
{
    return letter == '/' || letter == '\\';
}

bool path_is_absolute(const char *path)
{
    if (is_separator(path[0]))
        return is_separator(path[1]);
    return path[0] && path[1] == ':' && is_separator(path[2]);
}

const char *last_error_text(void)
{
    const DWORD error = GetLastError();
    static _Thread_local char text[1024];
    wchar_t words[256] = L"";
    DWORD length = FormatMessageW(FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS |
                                      FORMAT_MESSAGE_MAX_WIDTH_MASK,
                                  NULL, error, 0, words, ARRAYSIZE(words), NULL);
    while (length && wcschr(L". \r\n", words[length - 1]))
        words[--length] = L'\0';
    narrow(words, text, sizeof text);
    snprintf(text + strlen(text), sizeof text - strlen(text), " (error %lu)", error);
    return text + !length;
}

void last_error_to_errno(void)
{
    static const struct {
        DWORD error;
        int number;
    } known[] = {
        {ERROR_FILE_NOT_FOUND, ENOENT},
        {ERROR_PATH_NOT_FOUND, ENOENT},
        {ERROR_ACCESS_DENIED, EACCES},
        {ERROR_SHARING_VIOLATION, EACCES},
        {ERROR_NOT_ENOUGH_MEMORY, ENOMEM},
        {ERROR_BAD_EXE_FORMAT, ENOEXEC},
        {ERROR_FILENAME_EXCED_RANGE, ENAMETOOLONG},
        {ERROR_INSUFFICIENT_BUFFER, ENAMETOOLONG},
        {ERROR_NO_UNICODE_TRANSLATION, EILSEQ},
    };
    const DWORD error = GetLastError();
    errno = EINVAL;
    for (size_t i = 0; i < ARRAYSIZE(known); i++)
        if (known[i].error == error)
            errno = known[i].number;
}
