/* The child is this program again. A variable tells it so, and which handle the memory has. */
#include "base/os/sandbox.h"

#include "base/error.h"
#include "base/os/environment.h"
#include "base/os/process.h"
#include "base/os/windows/spawn.h"
#include "base/os/windows/wide.h"

#include <stdlib.h>

#define MEMORY_VARIABLE "CLATCH_SANDBOX_MEMORY"

/* Without the dialogs and the debugger that a crash would bring up. */
static LONG WINAPI end_at_once(EXCEPTION_POINTERS *fault)
{
    TerminateProcess(GetCurrentProcess(), fault->ExceptionRecord->ExceptionCode);
    return EXCEPTION_EXECUTE_HANDLER;
}

static void be_child(const struct sandbox *sandbox, const char *handle_text)
{
    void *shared =
        MapViewOfFile(LongToHandle(strtol(handle_text, NULL, 10)), FILE_MAP_WRITE, 0, 0, 0);
    environment_unset(MEMORY_VARIABLE);
    SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX | SEM_NOOPENFILEERRORBOX);
    SetUnhandledExceptionFilter(end_at_once);
    if (shared)
        sandbox->work(shared, sandbox->arguments);
}

static HANDLE start_child(HANDLE memory, HANDLE *job)
{
    char handle_text[24];
    wchar_t program[PATH_BYTES];
    snprintf(handle_text, sizeof handle_text, "%ld", HandleToLong(memory));
    char **arguments = program_begin(NULL);
    HANDLE nothing = open_null_device();
    if (!arguments || !nothing || !GetModuleFileNameW(NULL, program, PATH_BYTES) ||
        !environment_set(MEMORY_VARIABLE, handle_text))
        return NULL;
    return spawn_in_job(
        &(struct spawn){
            program, (const char *const *)arguments, {nothing, nothing, nothing, memory}, 0},
        job);
}

enum sandbox_end sandbox_run(const struct sandbox *sandbox, void **shared)
{
    const char *handle_text = environment_get(MEMORY_VARIABLE);
    if (handle_text) {
        be_child(sandbox, handle_text);
        return SANDBOX_NOT_STARTED;
    }
    SECURITY_ATTRIBUTES inheritable = {sizeof inheritable, NULL, TRUE};
    HANDLE memory = CreateFileMappingW(INVALID_HANDLE_VALUE, &inheritable, PAGE_READWRITE, 0,
                                       (DWORD)sandbox->shared_bytes, NULL);
    *shared = memory ? MapViewOfFile(memory, FILE_MAP_WRITE, 0, 0, 0) : NULL;
    HANDLE job, child = *shared ? start_child(memory, &job) : NULL;
    if (!child)
        return SANDBOX_NOT_STARTED;
    DWORD status = 0;
    const bool has_ended =
        WaitForSingleObject(child, (DWORD)sandbox->milliseconds) == WAIT_OBJECT_0;
    GetExitCodeProcess(child, &status);
    TerminateProcess(child, 1);
    CloseHandle(job);
    CloseHandle(child);
    if (!has_ended)
        return SANDBOX_TIMED_OUT;
    /* The code of an exception has its highest bit set. */
    return status >> 31 ? FAIL(SANDBOX_ENDED, "it crashed (exception 0x%08lX)", status)
                        : FAIL(SANDBOX_ENDED, "it exited with status %lu", status);
}
