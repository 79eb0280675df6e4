/* A driver is registered in the key of its display adapter, or of a software component that came
 * with one, or in Khronos's key. */
#include "base/os/drivers.h"

#include "base/error.h"
#include "base/hash.h"
#include "base/os/windows/wide.h"

#include <cfgmgr32.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#define VENDORS_KEY "SOFTWARE\\Khronos\\OpenCL\\Vendors"

static const char *const loaders[] = {"OpenCL.dll", NULL};
static const char *const unregistered[] = {NULL};

const struct driver_places driver_places = {
    loaders, unregistered, ';', "Install the graphics driver from the maker of your GPU."};

struct search {
    registration_fn *visit;
    void *user_data;
    size_t count;
};

static void report(struct search *search, const char *place, const wchar_t *name)
{
    char library[PATH_BYTES];
    struct registration registration = {place, library, NULL};
    if (!narrow(name, library, sizeof library))
        registration = (struct registration){place, NULL, "it names a path that is too long"};
    else if (strpbrk(library, "/\\:") && !path_is_absolute(library))
        registration = (struct registration){
            place, NULL,
            MESSAGE("%s is left out, because it depends on the working folder", library)};
    search->visit(search->user_data, registration);
    search->count++;
}

/* Until a pending restart, the new library would meet the old driver in the kernel. */
static bool is_ready(DEVINST device)
{
    ULONG status = 0, problem;
    CM_Get_DevNode_Status(&status, &problem, device, 0);
    return !(status & (DN_NEED_RESTART | DN_HAS_PROBLEM));
}

static void list_device(struct search *search, wchar_t *id)
{
    DEVINST device;
    HKEY key;
    if (CM_Locate_DevNodeW(&device, id, CM_LOCATE_DEVNODE_NORMAL) != CR_SUCCESS ||
        !is_ready(device) ||
        CM_Open_DevNode_Key(device, KEY_QUERY_VALUE, 0, RegDisposition_OpenExisting, &key,
                            CM_REGISTRY_SOFTWARE) != CR_SUCCESS)
        return;
    char place[MAX_DEVICE_ID_LEN];
    wchar_t name[PATH_BYTES];
    DWORD bytes = sizeof name;
    narrow(id, place, sizeof place);
    if (RegGetValueW(key, NULL, L"OpenCLDriverName", RRF_RT_REG_SZ | RRF_RT_REG_MULTI_SZ, NULL,
                     name, &bytes) == ERROR_SUCCESS)
        report(search, place, name);
    RegCloseKey(key);
}

static bool list_class(struct search *search, const wchar_t *class)
{
    const ULONG filter = CM_GETIDLIST_FILTER_CLASS | CM_GETIDLIST_FILTER_PRESENT;
    ULONG length;
    if (CM_Get_Device_ID_List_SizeW(&length, class, filter) != CR_SUCCESS)
        return true;
    wchar_t *ids = calloc(length + 1, sizeof *ids);
    if (!ids)
        return false;
    if (CM_Get_Device_ID_ListW(class, ids, length, filter) == CR_SUCCESS)
        for (wchar_t *id = ids; *id; id += wcslen(id) + 1)
            list_device(search, id);
    free(ids);
    return true;
}

/* Each value is named after a library, and is 0 unless that is switched off. */
static void list_vendors(struct search *search)
{
    HKEY key;
    if (RegOpenKeyExW(HKEY_LOCAL_MACHINE, L"" VENDORS_KEY, 0, KEY_READ, &key) != ERROR_SUCCESS)
        return;
    LSTATUS status = ERROR_SUCCESS;
    for (DWORD index = 0; status == ERROR_SUCCESS || status == ERROR_MORE_DATA; index++) {
        wchar_t name[PATH_BYTES];
        DWORD length = PATH_BYTES, type, value = 0, bytes = sizeof value;
        status = RegEnumValueW(key, index, name, &length, NULL, &type, (BYTE *)&value, &bytes);
        if (status == ERROR_SUCCESS && type == REG_DWORD && value == 0)
            report(search, "HKLM\\" VENDORS_KEY, name);
    }
    RegCloseKey(key);
}

bool registry_visit(registration_fn *visit, void *user_data)
{
    static const wchar_t display_adapters[] = L"{4d36e968-e325-11ce-bfc1-08002be10318}";
    static const wchar_t software_components[] = L"{5c4c3332-344d-483c-8739-259e934c9cc8}";
    struct search search = {visit, user_data, 0};
    if (!list_class(&search, display_adapters) || !list_class(&search, software_components))
        return false;
    list_vendors(&search);
    if (!search.count)
        visit(user_data, (struct registration){.place = "the registry"});
    return true;
}

/* Windows's ICD loader does not read that variable. */
const char *registry_selection(void)
{
    return NULL;
}

static void mix_name(void *user_data, struct registration registration)
{
    uint64_t *hash = user_data;
    if (registration.library)
        *hash = hash_mix(*hash, hash_bytes(registration.library, strlen(registration.library)));
}

uint64_t registry_stamp(void)
{
    uint64_t hash = 0;
    registry_visit(mix_name, &hash);
    return hash;
}
