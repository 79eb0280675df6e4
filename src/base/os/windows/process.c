#include "base/os/process.h"

#include "base/error.h"
#include "base/os/windows/spawn.h"
#include "base/os/windows/wide.h"

#include <fcntl.h>
#include <io.h>
#include <signal.h>
#include <stdlib.h>

/* The C library's own parser of the command line, which no header declares. */
/* NOLINTNEXTLINE(bugprone-reserved-identifier) */
int __wgetmainargs(int *count, wchar_t ***arguments, wchar_t ***variables, int expands_wildcards,
                   int *new_mode);

static UINT code_page_before;

/* The console outlasts this program. */
static void restore_console(void)
{
    if (code_page_before)
        SetConsoleOutputCP(code_page_before);
}

static char **narrow_arguments(void)
{
    int count;
    wchar_t **wide, **variables;
    if (__wgetmainargs(&count, &wide, &variables, false, &(int){0}) < 0)
        return NULL;
    static char **arguments;
    arguments = calloc((size_t)count + 1, sizeof *arguments);
    for (int i = 0; arguments && i < count; i++)
        if (!(arguments[i] = narrow_copy(wide[i])))
            return NULL;
    return arguments;
}

char **program_begin(char **arguments)
{
    (void)arguments;
    _setmode(_fileno(stdin), _O_BINARY);
    _setmode(_fileno(stdout), _O_BINARY);
    _setmode(_fileno(stderr), _O_BINARY);
    if (GetConsoleOutputCP() != CP_UTF8 && !code_page_before && atexit(restore_console) == 0) {
        code_page_before = GetConsoleOutputCP();
        SetConsoleOutputCP(CP_UTF8);
    }
    return narrow_arguments();
}

int process_id(void)
{
    return (int)GetCurrentProcessId();
}

/* cmd.exe would take the arguments of a batch file for commands, so only a program will do. */
static bool find_program(const char *name, wchar_t path[PATH_BYTES])
{
    wchar_t wide[PATH_BYTES];
    const DWORD length =
        widen(name, wide) ? SearchPathW(NULL, wide, L".exe", PATH_BYTES, path, NULL) : 0;
    if (!length)
        return false;
    SetLastError(length < PATH_BYTES ? ERROR_BAD_EXE_FORMAT : ERROR_FILENAME_EXCED_RANGE);
    const wchar_t *suffix = length < PATH_BYTES ? wcsrchr(path, L'.') : NULL;
    return suffix && (_wcsicmp(suffix, L".exe") == 0 || _wcsicmp(suffix, L".com") == 0);
}

static HANDLE inheritable_stream(DWORD which)
{
    HANDLE stream = GetStdHandle(which);
    return SetHandleInformation(stream, HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT) ? stream : NULL;
}

static BOOL WINAPI leave_to_child(DWORD event)
{
    return event == CTRL_C_EVENT || event == CTRL_BREAK_EVENT;
}

/* No program can take another's place, so this one waits and passes on the status. */
void process_become(char *const *arguments)
{
    wchar_t program[PATH_BYTES];
    const struct spawn spawn = {program,
                                (const char *const *)arguments,
                                {inheritable_stream(STD_INPUT_HANDLE),
                                 inheritable_stream(STD_OUTPUT_HANDLE),
                                 inheritable_stream(STD_ERROR_HANDLE)},
                                0};
    restore_console();
    SetConsoleCtrlHandler(leave_to_child, TRUE);
    HANDLE job, child = find_program(arguments[0], program) ? spawn_in_job(&spawn, &job) : NULL;
    if (!child) {
        last_error_to_errno();
        return;
    }
    DWORD status = EXIT_FAILURE;
    WaitForSingleObject(child, INFINITE);
    GetExitCodeProcess(child, &status);
    /* What it has left running may go on. */
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION no_limits = {0};
    SetInformationJobObject(job, JobObjectExtendedLimitInformation, &no_limits, sizeof no_limits);
    ExitProcess(status);
}

clatch_status process_preload(const void *address, const char *name)
{
    (void)address, (void)name;
    return FAIL(CLATCH_ERROR_UNSUPPORTED, "Windows cannot preload a library");
}

/* The C library goes back to the default before it calls the handler. */
void call_on_first_interrupt(void (*note)(int signal_number))
{
    signal(SIGINT, note);
}

/* A console that cannot follow escape sequences counts as none. */
int terminal_columns(void)
{
    HANDLE console = GetStdHandle(STD_ERROR_HANDLE);
    DWORD mode;
    CONSOLE_SCREEN_BUFFER_INFO screen;
    if (!GetConsoleMode(console, &mode) ||
        !SetConsoleMode(console, mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING))
        return -1;
    return GetConsoleScreenBufferInfo(console, &screen) ? screen.dwSize.X : 0;
}
