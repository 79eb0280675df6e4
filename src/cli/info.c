/* clatch info: the devices, the search for drivers and its verdict. */
#include "base/numbers.h"
#include "base/os/environment.h"
#include "cli/target.h"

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
    if (value[0])
        TABLE_ROW(table, name, value);
}

static const char *memory_kinds(const clatch_device_info *info)
{
    const char *names = "";
    for (clatch_memory_kind kind = 0; clatch_memory_kind_name(kind); kind++)
        if (info->memory_kinds >> kind & 1)
            names = text_format("%s %s", names, clatch_memory_kind_name(kind));
    return text_trim(names);
}

static void print_device(clatch_device *device, bool chosen)
{
    const clatch_device_info *info = clatch_device_get_info(device);
    print_line(stdout, "%s  %s%s", info->id, info->name, chosen ? "  (chosen)" : "");
    struct table table = {.alignment = "ll", .indent = 2};
    TABLE_ROW(&table, "type",
              text_format("%s, %u compute unit%s", name_of_type(info->type).label,
                          info->compute_units, info->compute_units == 1 ? "" : "s"));
    add_property(&table, "vendor", info->vendor);
    add_property(&table, "platform", info->platform);
    add_property(&table, "driver", info->driver_version);
    TABLE_ROW(&table, "memory",
              text_format("%s, at most %s in one tensor", format_bytes((double)info->memory_bytes),
                          format_bytes((double)info->max_allocation_bytes)));
    TABLE_ROW(&table, "memory kinds",
              text_format("%s; by default %s", memory_kinds(info),
                          clatch_memory_kind_name(info->default_memory)));
    if (info->cache_bytes)
        add_property(&table, "cache", format_bytes((double)info->cache_bytes));
    add_property(&table, "capabilities", info->capabilities);
    for (size_t i = 0; i < clatch_device_tier_count(device); i++) {
        const clatch_tier_info *tier = clatch_device_tier(device, i);
        TABLE_ROW(&table, text_format("tier %s", tier->name),
                  tier->off_reason ? text_format("off: %s", tier->off_reason) : "on");
        if (tier->trials)
            add_property(&table, "  trials", tier->trials);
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
        TABLE_ROW(&table, step->succeeded ? "ok" : "no",
                  text_format("%s: %s", step->subject, step->outcome));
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

static void write_words(const char *key, const char *text)
{
    json_array(key);
    for (char *word = strtok(text_copy(text), " "); word; word = strtok(NULL, " "))
        json_string(NULL, word);
    json_end();
}

void write_device(const char *key, clatch_device *device)
{
    const clatch_device_info *info = clatch_device_get_info(device);
    json_object(key);
    json_string("id", info->id);
    json_string("name", info->name);
    json_string("backend", info->backend);
    json_string("type", name_of_type(info->type).key);
    json_string("vendor", info->vendor);
    json_string("platform", info->platform);
    json_string("driver_version", info->driver_version);
    json_integer("compute_units", info->compute_units);
    json_integer("memory_bytes", info->memory_bytes);
    json_integer("max_allocation_bytes", info->max_allocation_bytes);
    json_integer("cache_bytes", info->cache_bytes);
    write_words("memory_kinds", memory_kinds(info));
    json_string("default_memory", clatch_memory_kind_name(info->default_memory));
    write_words("capabilities", info->capabilities);
    json_array("tiers");
    for (size_t i = 0; i < clatch_device_tier_count(device); i++) {
        const clatch_tier_info *tier = clatch_device_tier(device, i);
        json_object(NULL);
        json_string("name", tier->name);
        json_bool("enabled", !tier->off_reason);
        json_message("off_reason", tier->off_reason);
        json_message("trials", tier->trials);
        json_end();
    }
    json_end();
    json_end();
}

static void write_info(const struct request *request, const struct target *target,
                       const char *error)
{
    begin_json_report(request, target, error);
    json_array("devices");
    for (size_t i = 0; i < clatch_context_device_count(target->context); i++)
        write_device(NULL, clatch_context_device(target->context, i));
    json_end();
    json_array("search");
    for (size_t i = 0; i < clatch_context_search_step_count(target->context); i++) {
        const clatch_search_step *step = clatch_context_search_step(target->context, i);
        json_object(NULL);
        json_string("subject", step->subject);
        json_bool("succeeded", step->succeeded);
        json_string("outcome", step->outcome);
        json_end();
    }
    json_end();
    json_end();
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
    const char *error = status == CLATCH_OK ? NULL : open_error();
    if (error && open_without_choosing(&target, options) != CLATCH_OK)
        give_up(request, status, open_error());
    if (request->json)
        write_info(request, &target, error);
    else
        print_info(&target);
    fflush(stdout);
    if (error)
        print_line(stderr, "clatch: %s", error);
    target_close(&target);
    return exit_code_of(status);
}
