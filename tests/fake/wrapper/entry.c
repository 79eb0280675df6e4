/* The pose, the dispatch table and the way in. */
#include "base/numbers.h"
#include "fake/wrapper/objects.h"
#include "fake/wrapper/real.h"

#include <stdlib.h>
#include <string.h>

#define INITIAL(name, initial) .name = (initial),
struct wrapper wrapper = {WRAPPER_POSE(INITIAL).error = CL_OUT_OF_RESOURCES};
cl_icd_dispatch dispatch_table;

static void unknown_call(void)
{
    violation("a function was called that the fake driver does not offer");
}

static void apply(const char *key, const char *value)
{
#define PLACE(name, initial) {#name, &wrapper.name},
    static const struct {
        const char *name;
        int64_t *place;
    } settings[] = {WRAPPER_POSE(PLACE)};
    for (size_t i = 0; value && i < COUNT_OF(settings); i++) {
        if (strcmp(key, settings[i].name) == 0) {
            *settings[i].place = strtoll(value, NULL, 10);
            return;
        }
    }
    if (!value || strcmp(key, "without") != 0)
        violation("FAKE_OPENCL has no setting \"%s\"", key);
    clear_slot(&dispatch_table, value);
}

__attribute__((constructor)) static void take_pose(void)
{
    fill_slots(&dispatch_table, unknown_call);
    add_device_calls(&dispatch_table);
    add_queue_calls(&dispatch_table);
    add_memory_calls(&dispatch_table);
    add_program_calls(&dispatch_table);
    add_kernel_calls(&dispatch_table);
    const char *pose = getenv("FAKE_OPENCL");
    char *words = strdup(pose ? pose : "");
    for (char *rest = words, *word; (word = strsep(&rest, " "));) {
        const char *key = strsep(&word, "=");
        if (*key)
            apply(key, word);
    }
    free(words);
}

CLATCH_API void *clGetExtensionFunctionAddress(const char *name)
{
    if (strcmp(name, "clGetPlatformInfo") == 0)
        return (void *)dispatch_table.clGetPlatformInfo;
    return strcmp(name, "clIcdGetPlatformIDsKHR") == 0 && real_open()
               ? (void *)dispatch_table.clGetPlatformIDs
               : NULL;
}
