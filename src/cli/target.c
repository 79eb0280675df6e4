#include "cli/target.h"

#include "base/typed_text.h"

#include <string.h>

/* The rest of `text` if it begins with `prefix`, or else all of it. */
static const char *after_prefix(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : text;
}

static void print_log(void *user_data, clatch_log_level level, const char *message)
{
    (void)user_data;
    (void)level;
    /* Every report has the reason for this at its head. */
    if (after_prefix(message, "running on the CPU: ") != message)
        return;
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
    TRY(clatch_context_create(options, &target->context));
    target->device = clatch_context_default_device(target->context);
    const clatch_status status = clatch_stream_create(target->device, &target->stream);
    if (status != CLATCH_OK)
        target_close(target);
    return status;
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

/* The name of the highest kernel tier in use, or NULL if the device has no tiers. */
static const char *target_tier(const struct target *target)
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
    for (size_t i = 0; i < clatch_device_tier_count(target->device); i++)
        if (clatch_device_tier(target->device, i)->gave_way)
            print_line(stdout, "Gave way:  %s", clatch_device_tier(target->device, i)->gave_way);
    if (fallback_reason)
        print_line(stdout, "Fallback:  %s", fallback_reason);
}

void write_kernels_that_gave_way(const char *key, const struct target *target)
{
    json_array(key);
    for (size_t i = 0; i < clatch_device_tier_count(target->device); i++)
        if (clatch_device_tier(target->device, i)->gave_way)
            json_message(NULL, clatch_device_tier(target->device, i)->gave_way);
    json_end();
}

void begin_json_report(const struct request *request, const struct target *target,
                       const char *error)
{
    const clatch_device_info *info = clatch_device_get_info(target->device);
    json_object(NULL);
    json_string("command", request->command);
    json_string("version", clatch_version());
    json_message("error", error);
    json_string("device", info ? info->id : NULL);
    json_string("device_name", info ? info->name : NULL);
    json_string("backend", info ? info->backend : NULL);
    json_string("tier", target_tier(target));
    write_kernels_that_gave_way("gave_way", target);
    json_message("fallback_reason", clatch_context_fallback_reason(target->context));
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

const char *open_error(void)
{
    return text_copy(after_prefix(clatch_last_error(), "clatch_context_create: "));
}

void give_up(const struct request *request, clatch_status status, const char *error)
{
    print_line(stderr, "clatch: %s", error);
    if (status == CLATCH_ERROR_NO_DEVICE)
        print_line(stderr, "'clatch info' shows the devices and the search for drivers.");
    if (request->json) {
        begin_json_report(request, &(struct target){0}, error);
        json_end();
    }
    finish(exit_code_of(status));
}

/* A backend passes over a tier that it does not know, since that may be another backend's. A run
 * would then seem to cover a tier that it never used. */
static const char *tier_error(clatch_device *device, const char *name)
{
    const char *error =
        text_format("%s has no tier '%s'; its tiers are", clatch_device_get_info(device)->id, name);
    for (size_t i = 0; name[0] && i < clatch_device_tier_count(device); i++) {
        const char *tier = clatch_device_tier(device, i)->name;
        if (same_word(tier, name))
            return NULL;
        error = text_format("%s%s %s", error, i ? "," : "", tier);
    }
    return name[0] ? error : NULL;
}

struct target target_open_strictly(const struct request *request)
{
    struct target target;
    clatch_context_options options = target_options(request);
    options.strict = 1;
    clatch_status status = target_open(&target, &options);
    if (status == CLATCH_ERROR_NO_DEVICE) {
        /* Strict mode also forbids the choice to end at the CPU for want of a driver. That is for
         * the user to forbid, by naming a device or setting CLATCH_STRICT. */
        options.strict = 0;
        status = target_open(&target, &options);
    }
    if (status != CLATCH_OK)
        give_up(request, status, open_error());
    const char *error = tier_error(target.device, text_trim(request->tier));
    if (!error)
        return target;
    target_close(&target);
    give_up(request, CLATCH_ERROR_INVALID_ARGUMENT, error);
}
