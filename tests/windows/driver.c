/* With fake/driver.c, a driver that does what its file's name says, such as "crash-on-load.dll".
 * Its platform has that name. Each load adds a byte to a file of that name that ends in ".loads".
 */
#include "fake/driver.h"

#include "base/os/windows/wide.h"

#include <string.h>

static char name[MAX_PATH];

static void act(const char *moment)
{
    if (!strstr(name, moment))
        return;
    if (strstr(name, "crash")) {
        puts("Output that must not reach the host");
        fflush(stdout);
        RaiseException(EXCEPTION_ACCESS_VIOLATION, 0, 0, NULL);
    }
    if (strstr(name, "exit"))
        ExitProcess(0);
    /* Bounded, in case nothing kills it. */
    if (strstr(name, "hang"))
        Sleep(120000);
}

BOOL WINAPI DllMain(HINSTANCE self, DWORD reason, void *unused);
BOOL WINAPI DllMain(HINSTANCE self, DWORD reason, void *unused)
{
    (void)unused;
    wchar_t path[PATH_BYTES];
    if (reason != DLL_PROCESS_ATTACH || !GetModuleFileNameW(self, path, PATH_BYTES / 2))
        return TRUE;
    narrow(wcsrchr(path, L'\\') + 1, name, sizeof name);
    FILE *log = _wfopen(wcscat(path, L".loads"), L"a");
    if (log) {
        fputc('.', log);
        fclose(log);
    }
    act("-on-load");
    fake_driver_configure(
        &(struct fake_driver){.on_call = act, .platforms = {{name, .devices = {{.name = "GPU"}}}}});
    return TRUE;
}
