#include "cli/target.h"

#include "cli/progress.h"
#include "cli/text.h"

#include <stdlib.h>
#include <string.h>

static void print_log(void *user_data, clatch_log_level level, const char *message)
{
    (void)user_data;
    (void)level;
    progress_clear();
    print_line(stderr, "clatch: %s", message);
}

clatch_context_options target_options(const struct request *request)
{
    clatch_context_options options = CLATCH_CONTEXT_OPTIONS_INIT;
    options.device = request->device;
    options.tier = request->tier;
    options.log = print_log;
    return options;
}

clatch_status target_open(struct target *target, const clatch_context_options *options)
{
    *target = (struct target){0};
    clatch_status status = clatch_context_create(options, &target->context);
    if (status != CLATCH_OK)
        return status;
    target->device = clatch_context_default_device(target->context);
    status = clatch_stream_create(target->device, &target->stream);
    if (status != CLATCH_OK)
        target_close(target);
    return status;
}

clatch_status target_open_strictly(struct target *target, const struct request *request)
{
    clatch_context_options options = target_options(request);
    options.strict = 1;
    const clatch_status status = target_open(target, &options);
    if (status != CLATCH_ERROR_NO_DEVICE)
        return status;
    /* Strict mode also forbids the automatic choice to end at the CPU. That is for the user to
     * forbid, by naming a device or setting CLATCH_STRICT. */
    options.strict = 0;
    return target_open(target, &options);
}

void target_close(struct target *target)
{
    clatch_stream_release(target->stream);
    clatch_context_release(target->context);
    *target = (struct target){0};
}

bool target_is_cpu(const struct target *target)
{
    return strcmp(clatch_device_get_info(target->device)->backend, "cpu") == 0;
}

const char *target_tier(const struct target *target)
{
    for (size_t i = clatch_device_tier_count(target->device); i-- > 0;) {
        const clatch_tier_info *tier = clatch_device_tier(target->device, i);
        if (tier && !tier->off_reason)
            return tier->name;
    }
    return NULL;
}

void target_print(const struct target *target)
{
    const clatch_device_info *info = clatch_device_get_info(target->device);
    const char *tier = target_tier(target);
    const char *fallback_reason = clatch_context_fallback_reason(target->context);
    print_line(stdout, "Device:    %s, %s", info->id, info->name);
    if (tier)
        print_line(stdout, "Tier:      %s", tier);
    if (fallback_reason)
        print_line(stdout, "Fallback:  %s", fallback_reason);
}

struct json begin_json_report(const struct request *request, const struct target *target,
                              const char *error)
{
    const clatch_device_info *info = clatch_device_get_info(target->device);
    struct json json = {0};
    json_begin_object(&json, NULL);
    json_string(&json, "command", request->command);
    json_string(&json, "version", clatch_version());
    json_string(&json, "error", error);
    json_string(&json, "device", info ? info->id : NULL);
    json_string(&json, "device_name", info ? info->name : NULL);
    json_string(&json, "backend", info ? info->backend : NULL);
    json_string(&json, "tier", target_tier(target));
    json_string(&json, "fallback_reason", clatch_context_fallback_reason(target->context));
    return json;
}

enum exit_code exit_code_of(clatch_status status)
{
    switch (status) {
    case CLATCH_OK:
        return CODE_OK;
    case CLATCH_ERROR_INVALID_ARGUMENT:
        return CODE_USAGE;
    case CLATCH_ERROR_NO_DEVICE:
        return CODE_NO_DEVICE;
    default:
        return CODE_ERROR;
    }
}

enum exit_code report_failure(const struct request *request, clatch_status status)
{
    char *error = text_copy(clatch_last_error());
    print_line(stderr, "clatch: %s", error);
    if (status == CLATCH_ERROR_NO_DEVICE)
        print_line(stderr, "'clatch info' shows the devices and the search for drivers.");
    if (request->json) {
        struct json json = begin_json_report(request, &(struct target){0}, error);
        json_end_object(&json);
    }
    free(error);
    return exit_code_of(status);
}
