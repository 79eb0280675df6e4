/* Sets up the machine that a forked test sees. A program that links this gets a dlopen of its own,
 * so that the tests do not depend on which drivers are really installed. */
#pragma once

#include "fake/driver.h"

#define UNLOADABLE_DRIVER TEST_LIBRARY_DIR "/fake-unloadable.so"
#define SYSTEM_LOADER "libOpenCL.so.1"

/* Skips the program unless the system's ICD loader can be confined to a folder of drivers. */
void machine_require_ocl_icd(void);

/* A checked fixture, with scratch_remove as its teardown: the real ICD loader, and no driver. */
void machine_setup(void);

/* Makes dlopen of any path whose last part is `name` open `path`, or find nothing if it is NULL. */
void machine_redirect(const char *name, const char *path);

void machine_remove_system_loader(void);

/* Makes a new copy of the mock driver, and returns its path. */
const char *machine_add_driver(const struct fake_driver *description);

/* Writes NAME.icd into the folder of registered drivers, and returns its path. */
const char *machine_register(const char *name, const char *contents);

/* Whether the process holds a library with that text in its path. */
bool machine_has_loaded(const char *part_of_path);
