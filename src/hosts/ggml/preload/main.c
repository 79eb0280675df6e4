/* Preloaded by `clatch run`. A host that has its backends linked in, or that is a language binding,
 * may never look at GGML_BACKEND_PATH. But every host counts ggml's devices before it picks one, so
 * this stands in for that function and loads the adapter first. */
#include "base/os/libraries.h"

#include <stdatomic.h>
#include <stddef.h>

CLATCH_API size_t ggml_backend_dev_count(void);

static void load_adapter(const void *caller)
{
    static atomic_flag has_tried = ATOMIC_FLAG_INIT;
    size_t (*count_backends)(void) = function_for_caller(caller, "ggml_backend_reg_count");
    void *(*find_backend)(const char *) = function_for_caller(caller, "ggml_backend_reg_by_name");
    void *(*load_backend)(const char *) = function_for_caller(caller, "ggml_backend_load");
    /* llama.cpp looks for its own backends only while it has none. */
    if (!count_backends || !find_backend || !load_backend || count_backends() == 0 ||
        atomic_flag_test_and_set(&has_tried))
        return;
    char path[PATH_BYTES];
    if (!find_backend("Clatch") &&
        companion_find("libggml-clatch" LIBRARY_SUFFIX, path) == CLATCH_OK)
        load_backend(path);
}

size_t ggml_backend_dev_count(void)
{
    const void *caller = __builtin_return_address(0);
    load_adapter(caller);
    size_t (*count_devices)(void) = function_for_caller(caller, "ggml_backend_dev_count");
    return count_devices ? count_devices() : 0;
}
