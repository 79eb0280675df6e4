/* The helper program of runtime/workshop.h. */
#include "base/os/helper.h"
#include "base/os/process.h"
#include "opencl/instance.h"
#include "opencl/runtime/workshop.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    LIBRARY_ARGUMENT = 1,
    PLACE_ARGUMENT,
    CACHE_ARGUMENT,
    ARGUMENT_COUNT,
};

/* Its context takes memory on the card, so it is the host's own and no other of that name. */
static clatch_backend_device *open_device(char **arguments, const char *identity)
{
    clatch_loader_options options = CLATCH_LOADER_OPTIONS_INIT;
    options.library = arguments[LIBRARY_ARGUMENT];
    options.probe_seconds = -1;
    clatch_loader *loader;
    clatch_backend_instance *instance;
    if (clatch_loader_create(&options, &loader) != CLATCH_OK)
        return NULL;
    const clatch_backend_config config = {sizeof config, loader,
                                          .cache_dir = arguments[CACHE_ARGUMENT]};
    if (instance_open(&config, &instance) != CLATCH_OK)
        return NULL;
    for (size_t i = 0; i < instance->device_count; i++) {
        clatch_backend_device *device = &instance->devices[i];
        if (device->place_in_platform == strtoul(arguments[PLACE_ARGUMENT], NULL, 10) &&
            strcmp(device->text.identity, identity) == 0)
            return device_activate(device) == CLATCH_OK ? device : NULL;
    }
    return NULL;
}

/* A NUL follows its bytes. It has none after the last, or on failure. */
static struct order read_order(void)
{
    struct order order = {0};
    if (fread(&order.size, sizeof order.size, 1, stdin) == 1 && order.size)
        order.bytes = calloc(1, order.size + sizeof "\0");
    if (order.bytes && fread(order.bytes, 1, order.size, stdin) != order.size)
        _Exit(EXIT_FAILURE);
    return order;
}

int main(int argc, char **argv)
{
    argv = program_begin(argv);
    if (!argv || argc != ARGUMENT_COUNT) {
        fputs(COMPILER_NAME " is run by Clatch's OpenCL plugin. Try `clatch info`.\n", stderr);
        return 2;
    }
    close_inherited_files();
    /* All are read first, so that the host need not wait to send them. */
    struct order *orders = NULL;
    size_t count = 0;
    for (struct order order; (order = read_order()).bytes; orders[count++] = order) {
        struct order *grown = realloc(orders, (count + 1) * sizeof *grown);
        if (!grown)
            _Exit(EXIT_FAILURE);
        orders = grown;
    }
    clatch_backend_device *device = count ? open_device(argv, order_identity(orders[0])) : NULL;
    for (size_t i = 0; device && i < count; i++) {
        const uint64_t built = device->programs_built;
        order_carry_out(device, orders[i]);
        if (putchar(device->programs_built > built) == EOF || fflush(stdout) != 0)
            break;
    }
    /* The host is waiting, and a driver's exit handlers may take long. */
    _Exit(EXIT_SUCCESS);
}
