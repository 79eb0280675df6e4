#include "loader/candidates.h"

#include "base/os/drivers.h"
#include "base/os/environment.h"
#include "base/typed_text.h"

#include <stdlib.h>
#include <string.h>

/* The strings must last as long as the loader. */
static void candidates_add(clatch_loader *loader, struct candidate candidate)
{
    struct candidate *kept = findings_keep(loader, malloc(sizeof *kept));
    if (!kept)
        return;
    *kept = candidate;
    findings_append(loader, &loader->candidates, kept);
}

static void add_all(clatch_loader *loader, enum library_role role, const char *const *names)
{
    for (; *names; names++)
        candidates_add(loader, (struct candidate){.role = role, .name = *names, .subject = *names});
}

static void add_driver(clatch_loader *loader, const char *name, const char *source)
{
    candidates_add(loader, (struct candidate){
                               .role = LIBRARY_REGISTERED_DRIVER,
                               .name = findings_format(loader, "%s", name),
                               .subject = findings_format(loader, "%s (from %s)", name, source),
                           });
}

static void add_registration(void *user_data, struct registration registration)
{
    clatch_loader *loader = user_data;
    const char *fault = registration.fault;
    if (registration.library)
        add_driver(loader, registration.library, registration.place);
    else
        candidates_add(
            loader,
            (struct candidate){
                LIBRARY_REGISTERED_DRIVER, NULL, findings_format(loader, "%s", registration.place),
                findings_format(loader, "%s", fault ? fault : "no driver is registered here"),
                fault ? VERDICT_FAULT : VERDICT_ABSENT});
}

/* The ICD loaders take their variables as they are, spaces included. */
void registry_list(clatch_loader *loader)
{
    const char *file_names = environment_get("OCL_ICD_FILENAMES");
    for (char *rest = file_names ? findings_keep(loader, strdup(file_names)) : NULL; rest;) {
        const char *name = cut_word(&rest, driver_places.separator);
        if (*name)
            add_driver(loader, name, "OCL_ICD_FILENAMES");
    }
    if (!registry_visit(add_registration, loader))
        loader->out_of_memory = true;
}

bool candidate_is_pocl(const struct candidate *candidate)
{
    return candidate->name && strstr(candidate->name, "libpocl.so");
}

void candidates_list(clatch_loader *loader, const char *named_library)
{
    if (named_library) {
        add_all(loader, LIBRARY_NAMED, (const char *const[]){named_library, NULL});
        return;
    }
    add_all(loader, LIBRARY_SYSTEM_LOADER, driver_places.loaders);
    if (process_is_privileged())
        candidates_avoid_system_loader(
            loader, "not opened in a set-uid program, as variables can make it load any code");
    registry_list(loader);
    size_t pocl_count = 0;
    for (size_t i = 0; candidate_at(loader, i); i++)
        pocl_count += candidate_is_pocl(candidate_at(loader, i));
    if (pocl_count > 1)
        candidates_avoid_system_loader(loader, "not opened, as it would open two versions of PoCL");
    if (registry_selection())
        candidates_add(loader, (struct candidate){
                                   LIBRARY_UNREGISTERED_DRIVER, NULL, "unregistered drivers",
                                   "not looked for, because OCL_ICD_VENDORS chooses the drivers",
                                   VERDICT_ABSENT});
    else
        add_all(loader, LIBRARY_UNREGISTERED_DRIVER, driver_places.unregistered);
}

void candidates_avoid_system_loader(clatch_loader *loader, const char *objection)
{
    struct candidate *candidate;
    for (size_t i = 0; (candidate = candidate_at(loader, i)); i++) {
        if (candidate->role == LIBRARY_SYSTEM_LOADER && !candidate->objection) {
            candidate->objection = objection;
            candidate->verdict = VERDICT_ABSENT;
        }
    }
}
