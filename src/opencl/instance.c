#include "opencl/instance.h"

#include "opencl/targets/targets.h"
#include "opencl/tuning/problems.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The thread's message holds the reason, and then names the device too. */
static clatch_status leave_out(const clatch_backend_config *config,
                               const clatch_backend_device *device, const char *platform)
{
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
                                const clatch_backend_config *config,
                                const clatch_cl_platform *platform, cl_device_id id,
                                enum tier highest)
{
    clatch_backend_device *device = &instance->devices[instance->device_count];
    /* A device that is unusable, or cannot describe itself, must not hide the others. */
    const clatch_status status =
        device_init(device, &instance->settings, platform, id, instance->device_count);
    if (status == CLATCH_ERROR_DEVICE)
        return leave_out(config, device, platform->name);
    TRY(status);
    instance->device_count++;
    if (instance->lent.context)
        TRY(CALL_CL(device, clRetainContext, instance->lent.context));
    device->context = instance->lent.context;
    TRY(targets_create(device, highest));
    return choices_create(device);
}

/* `total` counts the devices of all platforms. */
static clatch_status add_platform(clatch_backend_instance *instance,
                                  const clatch_backend_config *config,
                                  const clatch_cl_platform *platform, size_t total,
                                  enum tier highest)
{
    if (!instance->devices && !(instance->devices = calloc(total, sizeof *instance->devices)))
        return FAIL_NO_HOST_MEMORY();
    for (size_t i = 0; i < platform->device_count; i++)
        TRY(add_device(instance, config, platform, platform->devices[i], highest));
    return CLATCH_OK;
}

static clatch_status add_devices(clatch_backend_instance *instance,
                                 const clatch_backend_config *config, const clatch_loader *loader,
                                 enum tier highest)
{
    size_t count = 0;
    for (size_t i = 0; i < clatch_loader_platform_count(loader); i++)
        count += clatch_loader_platform(loader, i)->device_count;
    if (count == 0)
        return FAIL(CLATCH_ERROR_NO_DEVICE, "%s", clatch_loader_reason(loader));
    for (size_t i = 0; i < clatch_loader_platform_count(loader); i++)
        TRY(add_platform(instance, config, clatch_loader_platform(loader, i), count, highest));
    return CLATCH_OK;
}

static clatch_status set_up(clatch_backend_instance *instance, const clatch_backend_config *config)
{
    enum tier highest;
    TRY(tier_by_name(config->tier, &highest));
    instance->settings = (struct settings){NULL,
                                           config->log,
                                           config->log_user_data,
                                           config->memory,
                                           config->trace,
                                           config->trace_user_data,
                                           config->sleeping_wait};
    if (config->cache_dir && !(instance->settings.cache_dir = strdup(config->cache_dir)))
        return FAIL_NO_HOST_MEMORY();
    if (config->host_context || config->parent_device) {
        TRY(lent_devices_open(&instance->lent, config));
        return add_platform(instance, config, &instance->lent.platform,
                            instance->lent.platform.device_count, highest);
    }
    if (config->loader)
        return add_devices(instance, config, config->loader, highest);
    const clatch_status status = clatch_loader_create(NULL, &instance->own_loader);
    if (status != CLATCH_OK)
        return FAIL(status, "%s", clatch_loader_last_error());
    return add_devices(instance, config, instance->own_loader, highest);
}

clatch_status instance_open(const clatch_backend_config *config, clatch_backend_instance **instance)
{
    clatch_backend_config known = {0};
    if (config)
        memcpy(&known, config, config->size < sizeof known ? config->size : sizeof known);
    clatch_backend_instance *made = calloc(1, sizeof *made);
    if (!made)
        return FAIL_NO_HOST_MEMORY();
    clatch_status status = set_up(made, &known);
    if (status == CLATCH_OK && made->device_count == 0)
        status = FAIL(CLATCH_ERROR_NO_DEVICE, "no OpenCL device is usable: %s", error_message());
    if (status == CLATCH_OK)
        *instance = made;
    else
        instance_close(made);
    return status;
}

void instance_close(clatch_backend_instance *instance)
{
    for (size_t i = 0; i < instance->device_count; i++) {
        choices_release(&instance->devices[i]);
        targets_release(&instance->devices[i]);
        device_finish(&instance->devices[i]);
    }
    lent_devices_close(&instance->lent);
    clatch_loader_release(instance->own_loader);
    free(instance->settings.cache_dir);
    free(instance->devices);
    free(instance);
}
