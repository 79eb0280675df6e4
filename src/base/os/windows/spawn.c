#include "base/os/windows/spawn.h"

#include "base/byte_buffer.h"
#include "base/os/windows/wide.h"

#include <stdlib.h>
#include <string.h>

/* Backslashes are special only before a quote, the closing one included. */
static void add_quoted(struct byte_buffer *line, const char *argument)
{
    if (*argument && !strpbrk(argument, " \t\n\v\"*?")) {
        bytes_add(line, argument, strlen(argument));
        return;
    }
    bytes_add_one(line, '"');
    for (const char *at = argument; *at; at++) {
        const char after_backslashes = at[strspn(at, "\\")];
        if (*at == '"' || (*at == '\\' && (after_backslashes == '"' || !after_backslashes)))
            bytes_add_one(line, '\\');
        bytes_add_one(line, *at);
    }
    bytes_add_one(line, '"');
}

static wchar_t *command_line(const char *const *arguments)
{
    struct byte_buffer line = {0};
    for (const char *const *argument = arguments; *argument; argument++) {
        if (argument != arguments)
            bytes_add_one(&line, ' ');
        add_quoted(&line, *argument);
    }
    char *text = bytes_finish(&line);
    wchar_t *wide = text ? wide_copy(text) : NULL;
    free(text);
    return wide;
}

/* Windows refuses a list that has NULL, or one handle twice. */
static size_t list_distinct(const struct spawn *spawn, HANDLE *distinct)
{
    size_t count = 0;
    for (size_t i = 0; i < ARRAYSIZE(spawn->handles); i++) {
        size_t at = 0;
        while (at < count && distinct[at] != spawn->handles[i])
            at++;
        if (at == count && spawn->handles[i])
            distinct[count++] = spawn->handles[i];
    }
    return count;
}

static bool create_suspended(const struct spawn *spawn, PROCESS_INFORMATION *child)
{
    HANDLE inherited[ARRAYSIZE(spawn->handles)];
    const size_t count = list_distinct(spawn, inherited);
    uint64_t attributes[32];
    SIZE_T bytes = sizeof attributes;
    STARTUPINFOEXW start = {
        .StartupInfo = {.cb = sizeof start,
                        .dwFlags = STARTF_USESTDHANDLES,
                        .hStdInput = spawn->handles[0],
                        .hStdOutput = spawn->handles[1],
                        .hStdError = spawn->handles[2]},
        .lpAttributeList = (LPPROC_THREAD_ATTRIBUTE_LIST)attributes,
    };
    if (!InitializeProcThreadAttributeList(start.lpAttributeList, 1, 0, &bytes))
        return false;
    wchar_t *line = command_line(spawn->arguments);
    const bool is_created =
        line &&
        (!count ||
         UpdateProcThreadAttribute(start.lpAttributeList, 0, PROC_THREAD_ATTRIBUTE_HANDLE_LIST,
                                   inherited, count * sizeof(HANDLE), NULL, NULL)) &&
        CreateProcessW(spawn->program, line, NULL, NULL, count > 0,
                       spawn->flags | CREATE_SUSPENDED | EXTENDED_STARTUPINFO_PRESENT, NULL, NULL,
                       &start.StartupInfo, child);
    const DWORD error = GetLastError();
    free(line);
    DeleteProcThreadAttributeList(start.lpAttributeList);
    SetLastError(error);
    return is_created;
}

HANDLE spawn_in_job(const struct spawn *spawn, HANDLE *job)
{
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits = {.BasicLimitInformation.LimitFlags =
                                                       JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE};
    PROCESS_INFORMATION child;
    if (!(*job = CreateJobObjectW(NULL, NULL)))
        return NULL;
    if (!SetInformationJobObject(*job, JobObjectExtendedLimitInformation, &limits, sizeof limits) ||
        !create_suspended(spawn, &child)) {
        const DWORD error = GetLastError();
        CloseHandle(*job);
        SetLastError(error);
        return NULL;
    }
    /* Where the host's own job forbids this, the child runs outside. */
    AssignProcessToJobObject(*job, child.hProcess);
    ResumeThread(child.hThread);
    CloseHandle(child.hThread);
    return child.hProcess;
}

HANDLE open_null_device(void)
{
    SECURITY_ATTRIBUTES inheritable = {sizeof inheritable, NULL, TRUE};
    HANDLE device =
        CreateFileW(L"NUL", GENERIC_READ | GENERIC_WRITE, FILE_SHARE_READ | FILE_SHARE_WRITE,
                    &inheritable, OPEN_EXISTING, 0, NULL);
    return device == INVALID_HANDLE_VALUE ? NULL : device;
}
