/* A library is opened by its whole path, so Windows never looks in the working folder or on PATH.
 */
#include "base/os/libraries.h"

#include "base/error.h"
#include "base/os/windows/wide.h"

#include <psapi.h>
#include <string.h>
#include <wchar.h>

#define NOT_INSTALLED "there is no such file"

enum {
    MOST_MODULES = 2048
};

static _Thread_local char failure[PATH_BYTES];

/* Each import names its library, so nothing binds to the host's LLVM. */
bool library_must_be_kept_apart(void)
{
    return false;
}

static bool is_bare(const char *name)
{
    return !strpbrk(name, "/\\:");
}

bool library_name_is_relative(const char *name)
{
    return !is_bare(name) && !path_is_absolute(name);
}

/* A bare name is of a library in the system's folder. */
static void place_of(const char *name, char path[PATH_BYTES])
{
    wchar_t wide[MAX_PATH] = L"";
    char folder[3 * MAX_PATH] = "";
    if (is_bare(name) && GetSystemDirectoryW(wide, MAX_PATH))
        narrow(wide, folder, sizeof folder);
    snprintf(path, PATH_BYTES, "%s%s%s", folder, is_bare(name) ? "\\" : "", name);
}

void library_list_places(const char *name, path_fn *visit, void *user_data)
{
    char path[PATH_BYTES];
    place_of(name, path);
    visit(user_data, path);
}

/* Those that it needs come from its own folder, the program's and the system's. */
static HMODULE load_quietly(const wchar_t *path)
{
    DWORD mode;
    SetThreadErrorMode(SEM_FAILCRITICALERRORS | SEM_NOOPENFILEERRORBOX, &mode);
    HMODULE library = LoadLibraryExW(
        path, NULL, LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR | LOAD_LIBRARY_SEARCH_DEFAULT_DIRS);
    const DWORD error = GetLastError();
    SetThreadErrorMode(mode, NULL);
    SetLastError(error);
    return library;
}

/* Windows gives one error for a missing library and for one that it needs. */
static const char *cause_of_failure(const char *path)
{
    struct file_facts facts;
    if (GetLastError() != ERROR_MOD_NOT_FOUND)
        return last_error_text();
    return file_examine(path, &facts) ? "a library that it needs is missing" : NOT_INSTALLED;
}

void *library_open(const char *name, bool keep_apart)
{
    (void)keep_apart;
    char path[PATH_BYTES];
    wchar_t wide[PATH_BYTES];
    place_of(name, path);
    HMODULE library = wide_path(path, wide) ? load_quietly(wide) : NULL;
    if (!library) {
        const char *cause = cause_of_failure(path);
        snprintf(failure, sizeof failure, "%.*s: %s", PATH_BYTES / 2, path, cause);
    }
    return library;
}

static void *export_of(HMODULE library, const char *name)
{
    return library ? (void *)GetProcAddress(library, name) : NULL;
}

void *library_find(void *handle, const char *name)
{
    void *address = export_of(handle, name);
    if (!address)
        snprintf(failure, sizeof failure, "it does not export %s", name);
    return address;
}

const char *library_error(void)
{
    return failure;
}

bool library_is_not_installed(const char *message, const char *name)
{
    (void)name;
    return strstr(message, NOT_INSTALLED) != NULL;
}

bool library_has_own_export(void *handle, const char *name)
{
    return export_of(handle, name) != NULL;
}

void *library_if_loaded(const char *name)
{
    wchar_t wide[PATH_BYTES];
    return widen(name, wide) ? GetModuleHandleW(wide) : NULL;
}

static HMODULE module_at(const void *address, DWORD flags)
{
    HMODULE module;
    return GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | flags, address, &module)
               ? module
               : NULL;
}

/* Drivers and worker threads may still point into this library after the host has freed it. */
__attribute__((constructor)) static void stay_loaded(void)
{
    module_at((const void *)stay_loaded, GET_MODULE_HANDLE_EX_FLAG_PIN);
}

/* Returns the file's name within the path. Both are empty on failure. */
static char *path_of(HMODULE module, char path[PATH_BYTES])
{
    wchar_t wide[PATH_BYTES];
    if (!module || !GetModuleFileNameW(module, wide, PATH_BYTES))
        *wide = L'\0';
    narrow(wide, path, PATH_BYTES);
    char *separator = strrchr(path, '\\');
    return separator ? separator + 1 : path;
}

static const void *directory_of(HMODULE module, int entry)
{
    const char *base = (const char *)module;
    const IMAGE_NT_HEADERS *headers =
        (const void *)(base + ((const IMAGE_DOS_HEADER *)module)->e_lfanew);
    const DWORD offset = headers->OptionalHeader.DataDirectory[entry].VirtualAddress;
    return offset ? base + offset : NULL;
}

/* Only the name that it was linked under lasts as long as the library. */
const char *library_name_at(const void *address)
{
    HMODULE module = module_at(address, GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT);
    const IMAGE_EXPORT_DIRECTORY *exports =
        module ? directory_of(module, IMAGE_DIRECTORY_ENTRY_EXPORT) : NULL;
    return exports ? (const char *)module + exports->Name : "";
}

/* The program comes first. */
static size_t list_modules(HMODULE modules[MOST_MODULES])
{
    DWORD bytes = 0;
    EnumProcessModules(GetCurrentProcess(), modules, MOST_MODULES * sizeof(HMODULE), &bytes);
    return bytes / sizeof(HMODULE) < MOST_MODULES ? bytes / sizeof(HMODULE) : MOST_MODULES;
}

void library_list_loaded(path_fn *visit, void *user_data)
{
    HMODULE modules[MOST_MODULES];
    char path[PATH_BYTES];
    for (size_t count = list_modules(modules), i = 1; i < count; i++)
        if (*path_of(modules[i], path))
            visit(user_data, path);
}

static void *export_of_it_or_its_imports(HMODULE module, const char *name)
{
    void *function = export_of(module, name);
    for (const IMAGE_IMPORT_DESCRIPTOR *import = directory_of(module, IMAGE_DIRECTORY_ENTRY_IMPORT);
         !function && import && import->Name; import++)
        function = export_of(library_if_loaded((const char *)module + import->Name), name);
    return function;
}

void *loaded_function(const char *prefix, const char *name)
{
    HMODULE modules[MOST_MODULES];
    void *function = NULL;
    for (size_t count = list_modules(modules), i = 0; !function && i < count; i++) {
        /* Another thread may free a library of the list. */
        HMODULE held = module_at(modules[i], 0);
        if (!held)
            continue;
        if (i == 0 || strncmp(library_name_at(held), prefix, strlen(prefix)) == 0)
            function = export_of_it_or_its_imports(held, name);
        FreeLibrary(held);
    }
    return function;
}

/* All are in one folder, where Windows finds the libraries that each needs. */
clatch_status companion_find_beside(const void *address, const char *name, char path[PATH_BYTES])
{
    char folder[PATH_BYTES];
    struct file_facts facts;
    *path_of(module_at(address, GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT), folder) = '\0';
    if (*folder && snprintf(path, PATH_BYTES, "%s%s", folder, name) < PATH_BYTES &&
        file_examine(path, &facts))
        return CLATCH_OK;
    snprintf(path, PATH_BYTES, "%s", name);
    return FAIL(CLATCH_ERROR_IO, "it is not in %s; install Clatch again", folder);
}

clatch_status companion_find(const char *name, char path[PATH_BYTES])
{
    return companion_find_beside((const void *)stay_loaded, name, path);
}
