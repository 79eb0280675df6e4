/* Shared libraries. None is ever closed: drivers start threads and register exit handlers. */
#pragma once

#include "base/os/files.h"

#include <clatch/status.h>

/* Whether the host exports an LLVM of its own. A driver's LLVM would bind to parts of it and crash,
 * so drivers are then opened to prefer their own symbols. */
bool library_must_be_kept_apart(void);

/* After NULL from one of these two, library_error says why. */
void *library_open(const char *name, bool keep_apart);
void *library_find(void *handle, const char *name);
const char *library_error(void);

/* Whether that error says that the library itself is missing, and not one that it needs. */
bool library_is_not_installed(const char *message, const char *name);

/* Unlike library_find, this leaves out the libraries that it needs. */
bool library_has_own_export(void *handle, const char *name);

void *library_if_loaded(const char *name);

/* Whether the name leads to its library by way of the working folder. */
bool library_name_is_relative(const char *name);

typedef void path_fn(void *user_data, const char *path);
void library_list_loaded(path_fn *visit, void *user_data);

/* The files, present or not, that decide which library the name opens. */
void library_list_places(const char *name, path_fn *visit, void *user_data);

/* The name, without its folder, of the loaded file that holds `address`; or "". */
const char *library_name_at(const void *address);

/* A function of the program, or of any loaded library whose file's name begins with `prefix`. */
void *loaded_function(const char *prefix, const char *name);

/* The function that the code at `caller` would call by that name, if this library did not define
 * it. The caller's library may have been loaded privately. Not on Windows, which cannot preload. */
void *function_for_caller(const void *caller, const char *name);

/* A file that is installed with this library: the plugin or a helper. On failure, `path` holds
 * just the name. */
clatch_status companion_find(const char *name, char path[PATH_BYTES]);

/* The same for a file that is installed with the library that holds `address`. */
clatch_status companion_find_beside(const void *address, const char *name, char path[PATH_BYTES]);
