#include "base/os/helper.h"

#include "base/error.h"
#include "base/numbers.h"
#include "base/os/clocks.h"
#include "base/os/windows/spawn.h"
#include "base/os/windows/wide.h"

#include <inttypes.h>

enum {
    PIPE_BYTES = 1 << 16,
    MILLISECONDS_TO_END = 5000,
};

/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
#define HANDLE_OF(field) ((HANDLE)(field))

/* Only a named pipe can be waited for with a deadline. It takes one client, which is the far end.
 */
static bool open_channel(HANDLE *near_end, HANDLE *far_end)
{
    char name[96];
    wchar_t wide[PATH_BYTES];
    snprintf(name, sizeof name, "\\\\.\\pipe\\clatch-%lu-%" PRId64, GetCurrentThreadId(),
             clock_nanoseconds());
    widen(name, wide);
    *near_end = CreateNamedPipeW(
        wide, PIPE_ACCESS_DUPLEX | FILE_FLAG_OVERLAPPED | FILE_FLAG_FIRST_PIPE_INSTANCE,
        PIPE_TYPE_BYTE | PIPE_REJECT_REMOTE_CLIENTS, 1, PIPE_BYTES, PIPE_BYTES, 0, NULL);
    SECURITY_ATTRIBUTES inheritable = {sizeof inheritable, NULL, TRUE};
    *far_end = *near_end == INVALID_HANDLE_VALUE
                   ? INVALID_HANDLE_VALUE
                   : CreateFileW(wide, GENERIC_READ | GENERIC_WRITE, 0, &inheritable, OPEN_EXISTING,
                                 0, NULL);
    return *far_end != INVALID_HANDLE_VALUE;
}

static void close_if_open(HANDLE handle)
{
    if (handle && handle != INVALID_HANDLE_VALUE)
        CloseHandle(handle);
}

/* With a hidden console of its own, it gets none of the host's Ctrl-C. */
clatch_status helper_start(struct helper *helper, const char *const *arguments, bool listens)
{
    wchar_t program[PATH_BYTES];
    HANDLE nothing = open_null_device(), near_end = NULL, far_end = NULL, process = NULL,
           job = NULL;
    if (nothing && wide_path(arguments[0], program) && open_channel(&near_end, &far_end))
        process = spawn_in_job(&(struct spawn){program,
                                               arguments,
                                               {listens ? far_end : nothing, far_end, nothing},
                                               CREATE_NO_WINDOW},
                               &job);
    if (process) {
        *helper = (struct helper){(intptr_t)process, (intptr_t)near_end, (intptr_t)job};
    } else {
        error_set("it did not start: %s", last_error_text());
        close_if_open(near_end);
    }
    close_if_open(far_end);
    close_if_open(nothing);
    return process ? CLATCH_OK : CLATCH_ERROR_IO;
}

/* Moves no bytes if the channel is broken. */
static clatch_status exchange(const struct helper *helper, bool sends, void *bytes, size_t room,
                              DWORD *moved, int64_t deadline)
{
    HANDLE channel = HANDLE_OF(helper->channel);
    OVERLAPPED request = {.hEvent = CreateEventW(NULL, TRUE, FALSE, NULL)};
    REQUIRE_MEMORY(request.hEvent);
    const DWORD size = (DWORD)min_i64((int64_t)room, PIPE_BYTES);
    const bool has_begun = (sends ? WriteFile(channel, bytes, size, NULL, &request)
                                  : ReadFile(channel, bytes, size, NULL, &request)) ||
                           GetLastError() == ERROR_IO_PENDING;
    const DWORD milliseconds = (DWORD)max_i64((deadline - clock_nanoseconds()) / 1000000, 0);
    const bool is_late =
        has_begun && WaitForSingleObject(request.hEvent, milliseconds) != WAIT_OBJECT_0;
    if (is_late) {
        CancelIoEx(channel, &request);
        TerminateProcess(HANDLE_OF(helper->process), 1);
    }
    if (!has_begun || !GetOverlappedResult(channel, &request, moved, TRUE))
        *moved = 0;
    CloseHandle(request.hEvent);
    return is_late ? FAIL(CLATCH_ERROR_IO, "it did not answer") : CLATCH_OK;
}

clatch_status helper_send(const struct helper *helper, const void *bytes, size_t size,
                          int64_t deadline)
{
    DWORD moved;
    for (size_t sent = 0; sent < size; sent += moved) {
        TRY(exchange(helper, true, (char *)bytes + sent, size - sent, &moved, deadline));
        if (!moved)
            return FAIL(CLATCH_ERROR_IO, "it does not listen");
    }
    return CLATCH_OK;
}

clatch_status helper_receive(const struct helper *helper, char *bytes, size_t room, size_t *size,
                             int64_t deadline)
{
    DWORD moved;
    TRY(exchange(helper, false, bytes, room, &moved, deadline));
    *size = moved;
    return moved ? CLATCH_OK : FAIL(CLATCH_ERROR_IO, "it gave no report");
}

/* A driver may hang as its library is detached, so the wait has a limit. */
void helper_end(struct helper *helper)
{
    if (!helper->process)
        return;
    CloseHandle(HANDLE_OF(helper->channel));
    if (WaitForSingleObject(HANDLE_OF(helper->process), MILLISECONDS_TO_END) != WAIT_OBJECT_0)
        TerminateProcess(HANDLE_OF(helper->process), 1);
    CloseHandle(HANDLE_OF(helper->process));
    CloseHandle(HANDLE_OF(helper->group));
    *helper = (struct helper){0};
}

/* helper_start lets it inherit nothing but its standard streams. */
void close_inherited_files(void)
{
}
