#include "opencl/instance.h"

#include "opencl/targets/targets.h"
#include "opencl/tuning/problems.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The thread's message holds the reason, and then names the device too. */
static clatch_status leave_out(const clatch_backend_device *device, const char *platform)
{
    const clatch_backend_config *config = device->config;
    char subject[2 * DEVICE_TEXT_BYTES];
    if (device->text.name[0])
        snprintf(subject, sizeof subject, "device \"%s\"", device->text.name);
    else
        snprintf(subject, sizeof subject, "a device of %s", platform);
    if (config->unusable)
        TRY(config->unusable(config->unusable_user_data, subject, error_message()));
    error_set("%s is left out: %s", subject, error_message());
    if (config->log)
        config->log(config->log_user_data, CLATCH_LOG_WARNING, error_message());
    return CLATCH_OK;
}

static clatch_status add_device(clatch_backend_instance *instance,
                                const clatch_cl_platform *platform, cl_device_id id)
{
    clatch_backend_device *device = &instance->devices[instance->device_count];
    /* A device that is unusable, or cannot describe itself, must not hide the others. */
    const clatch_status status =
        device_init(device, &instance->config, platform, id, instance->device_count);
    if (status == CLATCH_ERROR_DEVICE)
        return leave_out(device, platform->name);
    TRY(status);
    instance->device_count++;
    if (instance->lent.context)
        TRY(CALL_CL(device, clRetainContext, instance->lent.context));
    device->context = instance->lent.context;
    choices_load(device);
    return targets_create(device, instance->highest_tier);
}

/* Each platform, and then NULL. */
static const clatch_cl_platform *platform_at(const clatch_backend_instance *instance, size_t index)
{
    if (instance->lent.context)
        return index == 0 ? &instance->lent.platform : NULL;
    return clatch_loader_platform(instance->config.loader, index);
}

static clatch_status add_devices(clatch_backend_instance *instance)
{
    const clatch_cl_platform *platform;
    size_t count = 0;
    for (size_t i = 0; (platform = platform_at(instance, i)); i++)
        count += platform->device_count;
    if (count == 0)
        return FAIL(CLATCH_ERROR_NO_DEVICE, "%s", clatch_loader_reason(instance->config.loader));
    instance->devices = calloc(count, sizeof *instance->devices);
    REQUIRE_MEMORY(instance->devices);
    for (size_t i = 0; (platform = platform_at(instance, i)); i++)
        for (size_t device = 0; device < platform->device_count; device++)
            TRY(add_device(instance, platform, platform->devices[device]));
    if (instance->device_count == 0)
        return FAIL(CLATCH_ERROR_NO_DEVICE, "no OpenCL device is usable: %s", error_message());
    return CLATCH_OK;
}

static clatch_status set_up(clatch_backend_instance *instance)
{
    clatch_backend_config *config = &instance->config;
    if (config->cache_dir && !(config->cache_dir = strdup(config->cache_dir)))
        return FAIL_NO_HOST_MEMORY();
    if ((instance->highest_tier = tier_by_name(config->tier)) == TIER_COUNT) {
        error_set("there is no kernel tier \"%s\"; the tiers are", config->tier);
        list_tiers_in_error();
        return CLATCH_ERROR_INVALID_ARGUMENT;
    }
    if (config->host_context || config->parent_device) {
        TRY(lent_devices_open(&instance->lent, config));
    } else if (!config->loader) {
        const clatch_status status = clatch_loader_create(NULL, &instance->own_loader);
        if (status != CLATCH_OK)
            return FAIL(status, "%s", clatch_loader_last_error());
        config->loader = instance->own_loader;
    }
    return add_devices(instance);
}

clatch_status instance_open(const clatch_backend_config *config, clatch_backend_instance **instance)
{
    clatch_backend_instance *made = calloc(1, sizeof *made);
    REQUIRE_MEMORY(made);
    if (config)
        memcpy(&made->config, config,
               config->size < sizeof *config ? config->size : sizeof *config);
    const clatch_status status = set_up(made);
    if (status == CLATCH_OK)
        *instance = made;
    else
        instance_close(made);
    return status;
}

void instance_close(clatch_backend_instance *instance)
{
    for (size_t i = 0; i < instance->device_count; i++) {
        targets_release(&instance->devices[i]);
        device_finish(&instance->devices[i]);
    }
    lent_devices_close(&instance->lent);
    clatch_loader_release(instance->own_loader);
    free((char *)instance->config.cache_dir);
    free(instance->devices);
    free(instance);
}
