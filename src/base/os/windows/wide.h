/* Text is UTF-8 inside Clatch, and UTF-16 in calls to Windows. After a failure, GetLastError says
 * why. */
#pragma once

#include "base/os/files.h"

#include <windows.h>

/* For the caller to free, or NULL. */
wchar_t *wide_copy(const char *text);
char *narrow_copy(const wchar_t *text);

bool widen(const char *text, wchar_t wide[PATH_BYTES]);
bool narrow(const wchar_t *text, char *bytes, size_t room);

/* An absolute path, in a form that is not held to MAX_PATH. */
bool wide_path(const char *path, wchar_t wide[PATH_BYTES]);

/* Whether it means the same in any working folder and on any current drive. */
bool path_is_absolute(const char *path);

/* What GetLastError says, in words that last until this thread's next call. */
const char *last_error_text(void);

/* Sets errno from GetLastError. */
void last_error_to_errno(void);
