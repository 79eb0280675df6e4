/* Starts programs. After a failure, GetLastError says why. */
#pragma once

#include <stdbool.h>
#include <windows.h>

struct spawn {
    const wchar_t *program;
    /* They begin with the program's name, and reach its main exactly as they are. */
    const char *const *arguments;
    /* Its standard input, output and error, and one more handle, or NULL for each that it lacks. It
     * inherits nothing else, and they must be inheritable. */
    HANDLE handles[4];
    DWORD flags;
};

/* The program and all that it starts are in `*job`, and end when that is closed. */
HANDLE spawn_in_job(const struct spawn *spawn, HANDLE *job);

/* An inheritable handle, which reads as empty and drops what is written. NULL on failure. */
HANDLE open_null_device(void);
