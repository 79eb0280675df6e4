/* Where this system keeps its OpenCL libraries. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The lists end with NULL. */
struct driver_places {
    /* Names of the system's ICD loader, of which one is enough. */
    const char *const *loaders;
    /* Drivers that may be installed without being registered. */
    const char *const *unregistered;
    /* Between the names in OCL_ICD_FILENAMES. */
    char separator;
    /* For a machine that has no driver. */
    const char *advice;
};

extern const struct driver_places driver_places;

/* A driver that is registered with the ICD loader, or a place that yields none. */
struct registration {
    const char *place, *library;
    /* Without a library: what is wrong, or NULL if the place is just empty. */
    const char *fault;
};

/* The strings last until it returns. */
typedef void registration_fn(void *user_data, struct registration registration);

/* Returns false for lack of memory. */
bool registry_visit(registration_fn *visit, void *user_data);

/* The value of OCL_ICD_VENDORS where that chooses the drivers, or NULL. */
const char *registry_selection(void);

/* Differs once a driver has been registered or removed. */
uint64_t registry_stamp(void);
