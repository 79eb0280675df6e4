/* clatch info: the devices, the search for drivers and its verdict. */
#include "base/numbers.h"
#include "base/os/environment.h"
#include "cli/table.h"
#include "cli/target.h"

#include <stdlib.h>
#include <string.h>

static const struct type_name {
    const char *key;
    const char *label;
} type_names[] = {
    [CLATCH_DEVICE_CPU] = {"cpu", "CPU"},
    [CLATCH_DEVICE_DISCRETE_GPU] = {"discrete_gpu", "discrete GPU"},
    [CLATCH_DEVICE_INTEGRATED_GPU] = {"integrated_gpu", "integrated GPU"},
    [CLATCH_DEVICE_ACCELERATOR] = {"accelerator", "accelerator"},
};

static struct type_name name_of_type(clatch_device_type type)
{
    return type_names[type < COUNT_OF(type_names) ? type : CLATCH_DEVICE_ACCELERATOR];
}

static void add_property(struct table *table, const char *name, const char *value)
{
    if (value[0]) {
        table_add(table, "%s", name);
        table_add(table, "%s", value);
    }
}

struct kind_names {
    char text[64];
};

static struct kind_names memory_kinds(const clatch_device_info *info)
{
    struct kind_names names = {""};
    int used = 0;
    for (clatch_memory_kind kind = 0; clatch_memory_kind_name(kind); kind++)
        if (info->memory_kinds >> kind & 1)
            used += snprintf(names.text + used, sizeof names.text - (size_t)used, "%s%s",
                             used ? " " : "", clatch_memory_kind_name(kind));
    return names;
}

static void print_device(clatch_device *device, bool chosen)
{
    const clatch_device_info *info = clatch_device_get_info(device);
    print_line(stdout, "%s  %s%s", info->id, info->name, chosen ? "  (chosen)" : "");
    struct table table = {.alignment = "ll", .indent = 2};
    table_add(&table, "type");
    table_add(&table, "%s, %u compute unit%s", name_of_type(info->type).label, info->compute_units,
              info->compute_units == 1 ? "" : "s");
    add_property(&table, "vendor", info->vendor);
    add_property(&table, "platform", info->platform);
    add_property(&table, "driver", info->driver_version);
    table_add(&table, "memory");
    table_add(&table, "%s, at most %s in one tensor", format_bytes((double)info->memory_bytes).text,
              format_bytes((double)info->max_allocation_bytes).text);
    table_add(&table, "memory kinds");
    table_add(&table, "%s; by default %s", memory_kinds(info).text,
              clatch_memory_kind_name(info->default_memory));
    if (info->cache_bytes)
        add_property(&table, "cache", format_bytes((double)info->cache_bytes).text);
    add_property(&table, "capabilities", info->capabilities);
    for (size_t i = 0; i < clatch_device_tier_count(device); i++) {
        const clatch_tier_info *tier = clatch_device_tier(device, i);
        table_add(&table, "tier %s", tier->name);
        table_add(&table, "%s%s", tier->off_reason ? "off: " : "on",
                  tier->off_reason ? tier->off_reason : "");
    }
    table_print(&table);
    putchar('\n');
}

static void print_search(const clatch_context *context)
{
    const size_t count = clatch_context_search_step_count(context);
    puts(count ? "Search for OpenCL drivers" : "No search for OpenCL drivers was made.");
    struct table table = {.alignment = "ll", .indent = 2};
    for (size_t i = 0; i < count; i++) {
        const clatch_search_step *step = clatch_context_search_step(context, i);
        table_add(&table, "%s", step->succeeded ? "ok" : "no");
        table_add(&table, "%s: %s", step->subject, step->outcome);
    }
    table_print(&table);
}

static void print_info(const struct target *target)
{
    printf("Clatch %s\n\n", clatch_version());
    for (size_t i = 0; i < clatch_context_device_count(target->context); i++) {
        clatch_device *device = clatch_context_device(target->context, i);
        print_device(device, device == target->device);
    }
    print_search(target->context);
    putchar('\n');
    if (target->device)
        target_print(target);
    else
        puts("Device:    none");
}

static void write_words(struct json *json, const char *key, const char *text)
{
    char *words = text_copy(text);
    json_begin_array(json, key);
    for (char *word = strtok(words, " "); word; word = strtok(NULL, " "))
        json_string(json, NULL, word);
    json_end_array(json);
    free(words);
}

static void write_device(struct json *json, clatch_device *device)
{
    const clatch_device_info *info = clatch_device_get_info(device);
    json_begin_object(json, NULL);
    json_string(json, "id", info->id);
    json_string(json, "name", info->name);
    json_string(json, "backend", info->backend);
    json_string(json, "type", name_of_type(info->type).key);
    json_string(json, "vendor", info->vendor);
    json_string(json, "platform", info->platform);
    json_string(json, "driver_version", info->driver_version);
    json_integer(json, "compute_units", info->compute_units);
    json_integer(json, "memory_bytes", info->memory_bytes);
    json_integer(json, "max_allocation_bytes", info->max_allocation_bytes);
    json_integer(json, "cache_bytes", info->cache_bytes);
    write_words(json, "memory_kinds", memory_kinds(info).text);
    json_string(json, "default_memory", clatch_memory_kind_name(info->default_memory));
    write_words(json, "capabilities", info->capabilities);
    json_begin_array(json, "tiers");
    for (size_t i = 0; i < clatch_device_tier_count(device); i++) {
        const clatch_tier_info *tier = clatch_device_tier(device, i);
        json_begin_object(json, NULL);
        json_string(json, "name", tier->name);
        json_bool(json, "enabled", !tier->off_reason);
        json_string(json, "off_reason", tier->off_reason);
        json_end_object(json);
    }
    json_end_array(json);
    json_end_object(json);
}

static void write_info(const struct request *request, const struct target *target,
                       const char *error)
{
    struct json json = begin_json_report(request, target, error);
    json_begin_array(&json, "devices");
    for (size_t i = 0; i < clatch_context_device_count(target->context); i++)
        write_device(&json, clatch_context_device(target->context, i));
    json_end_array(&json);
    json_begin_array(&json, "search");
    for (size_t i = 0; i < clatch_context_search_step_count(target->context); i++) {
        const clatch_search_step *step = clatch_context_search_step(target->context, i);
        json_begin_object(&json, NULL);
        json_string(&json, "subject", step->subject);
        json_bool(&json, "succeeded", step->succeeded);
        json_string(&json, "outcome", step->outcome);
        json_end_object(&json);
    }
    json_end_array(&json);
    json_end_object(&json);
}

/* Someone whose device is missing needs the list and the search most of all. */
static clatch_status open_without_choosing(struct target *target, clatch_context_options options)
{
    environment_unset("CLATCH_STRICT");
    options.device = "auto";
    return clatch_context_create(&options, &target->context);
}

enum exit_code run_info(const struct request *request)
{
    const clatch_context_options options = target_options(request);
    struct target target;
    const clatch_status status = target_open(&target, &options);
    char *error = status == CLATCH_OK ? NULL : open_error();
    if (error && open_without_choosing(&target, options) != CLATCH_OK) {
        free(error);
        return report_failure(request, status);
    }
    if (request->json)
        write_info(request, &target, error);
    else
        print_info(&target);
    fflush(stdout);
    if (error)
        print_line(stderr, "clatch: %s", error);
    free(error);
    target_close(&target);
    return exit_code_of(status);
}
