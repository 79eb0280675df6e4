/* Any text chooses a device or is refused, whatever its letter case and the spaces round it. */

#include "base/typed_text.h"
#include "core/context/device.h"
#include "fuzz/fuzz.h"

static const clatch_device *choose(const char *selector)
{
    static const clatch_device_info infos[] = {
        {.id = "opencl:0", .name = "pthread-%s", .type = CLATCH_DEVICE_CPU},
        {.id = "opencl:1", .name = "Big GPU \xc3\xa9", .type = CLATCH_DEVICE_DISCRETE_GPU},
        {.id = "cpu", .name = "Processor", .type = CLATCH_DEVICE_CPU}};
    static clatch_device devices[] = {{.info = &infos[0], .is_opencl = true},
                                      {.info = &infos[1], .is_opencl = true},
                                      {.info = &infos[2]}};
    static clatch_context context = {.devices = devices, .device_count = 3};
    for (size_t index = 0; index < context.device_count; index++)
        devices[index].context = &context;
    clatch_device *device = NULL;
    const clatch_status status = select_device(&context, selector, &device);
    REQUIRE_THAT(status == (device ? CLATCH_OK : CLATCH_ERROR_NO_DEVICE));
    return device;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text, *padded;
    REQUIRE_THAT(asprintf(&text, "%.*s", (int)size, (const char *)data) >= 0 &&
                 asprintf(&padded, " \t%s\n", text) >= 0);
    lower_case(padded);
    REQUIRE_THAT(choose(text) == choose(padded));
    free(text);
    free(padded);
    return 0;
}
