#include "opencl/runtime/workshop.h"

#include "base/numbers.h"
#include "base/os/clocks.h"
#include "base/os/helper.h"
#include "base/os/libraries.h"
#include "base/os/machine.h"
#include "base/typed_text.h"
#include "opencl/runtime/disk_cache.h"
#include "opencl/runtime/program.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    /* The driver makes their contexts one by one, so more would only start later. */
    MOST_HELPERS = 6,
    /* This process builds so many while they start, and each must get so many to be of use. */
    HEAD_START = 3,
    LEAST_SHARE = 2,
    /* What a context takes on the card. All may take one part in so many of what is left there. */
    CONTEXT_BYTES_PER_UNIT = 4 << 20,
    SPARE_MEMORY_PARTS = 8,
    MOST_SECONDS_TO_ANSWER = 60,
};

bool workshop_suits(const clatch_backend_device *device)
{
    return device->nvidia_version && device->helper_library && device->config->cache_dir;
}

struct workshop workshop_begin(clatch_backend_device *device)
{
    return (struct workshop){device, .round = ++device->workshop_rounds};
}

clatch_status workshop_order(struct workshop *workshop, const struct build *build)
{
    struct order *grown = realloc(workshop->orders, (workshop->order_count + 1) * sizeof *grown);
    REQUIRE_MEMORY(grown);
    workshop->orders = grown;
    struct order order = {.size = 1};
    for (size_t i = 0; i < build->key_count; i++)
        order.size += strlen(build->key[i]) + 1;
    char *end = order.bytes = malloc(order.size);
    REQUIRE_MEMORY(end);
    *end++ = (char)build->needs_sm90a;
    for (size_t i = 0; i < build->key_count; i++)
        end += sprintf(end, "%s", build->key[i]) + 1;
    workshop->orders[workshop->order_count++] = order;
    return CLATCH_OK;
}

void order_carry_out(clatch_backend_device *device, struct order order)
{
    const char *key[MOST_KEY_PARTS] = {0};
    struct build build = {device, "an order", key, .needs_sm90a = order.bytes[0]};
    for (const char *part = order_identity(order);
         part < order.bytes + order.size && build.key_count < MOST_KEY_PARTS;
         part = next_string(part))
        key[build.key_count++] = part;
    cl_program program;
    if (build.key_count > FIRST_SOURCE_PART && build_program(&build, &program) == CLATCH_OK)
        device->api->clReleaseProgram(program);
}

static int64_t helper_count(const struct workshop *workshop)
{
    const clatch_backend_device *device = workshop->device;
    const int64_t spare = (int64_t)device->info.memory_bytes - device->allocated_bytes;
    const int64_t room =
        spare / SPARE_MEMORY_PARTS / CONTEXT_BYTES_PER_UNIT / device->info.compute_units;
    const int64_t shares = ((int64_t)workshop->order_count - HEAD_START) / LEAST_SHARE;
    return min_i64(min_i64(MOST_HELPERS, room), min_i64(shares, machine_core_count()) - 1);
}

static int64_t deadline(void)
{
    return clock_nanoseconds() + MOST_SECONDS_TO_ANSWER * INT64_C(1000000000);
}

/* A helper, and the orders that it has yet to answer. */
struct hand {
    struct helper helper;
    size_t pending;
};

static clatch_status start_helper(const clatch_backend_device *device, struct helper *helper)
{
    char path[PATH_BYTES], place[24];
    TRY(companion_find(COMPILER_NAME PROGRAM_SUFFIX, path));
    snprintf(place, sizeof place, "%zu", device->place_in_platform);
    const char *const arguments[] = {path, device->helper_library, place, device->config->cache_dir,
                                     NULL};
    return helper_start(helper, arguments, true);
}

static clatch_status send_order(const struct helper *helper, struct order order)
{
    TRY(helper_send(helper, &order.size, sizeof order.size, deadline()));
    return helper_send(helper, order.bytes, order.size, deadline());
}

/* Gives it every so many of the orders. */
static clatch_status brief(const struct workshop *workshop, struct hand *hand, size_t first,
                           size_t step)
{
    TRY(start_helper(workshop->device, &hand->helper));
    for (size_t i = first; i < workshop->order_count; i += step, hand->pending++)
        TRY(send_order(&hand->helper, workshop->orders[i]));
    return send_order(&hand->helper, (struct order){0});
}

static clatch_status await_replies(clatch_backend_device *device, struct hand *hand)
{
    for (; hand->pending; hand->pending--) {
        char has_compiled;
        size_t size;
        TRY(helper_receive(&hand->helper, &has_compiled, 1, &size, deadline()));
        device->programs_built += has_compiled == 1;
    }
    return CLATCH_OK;
}

static void give_up(const clatch_backend_device *device, struct hand *hand)
{
    device_log(device, CLATCH_LOG_INFO, COMPILER_NAME " left its share: %s", error_message());
    hand->pending = 0;
}

static void share_out(const struct workshop *workshop, size_t count)
{
    clatch_backend_device *device = workshop->device;
    struct hand hands[MOST_HELPERS] = {0};
    device_report_compiling(device, workshop->order_count, "side by side");
    for (size_t i = 0; i < count; i++)
        if (brief(workshop, &hands[i], HEAD_START + i, count + 1) != CLATCH_OK)
            give_up(device, &hands[i]);
    for (size_t i = 0; i < workshop->order_count; i++)
        if (i < HEAD_START || (i - HEAD_START) % (count + 1) == count)
            order_carry_out(device, workshop->orders[i]);
    for (struct hand *hand = hands; hand < hands + count; hand++) {
        if (await_replies(device, hand) != CLATCH_OK)
            give_up(device, hand);
        helper_end(&hand->helper);
    }
}

/* In a cache that is read-only or full, all would be compiled twice. */
static bool can_store(const clatch_backend_device *device)
{
    const char *const key[] = {COMPILER_NAME};
    return disk_cache_store(device->config->cache_dir, key, 1, &(unsigned char){1}, 1) == CLATCH_OK;
}

void workshop_finish(struct workshop *workshop)
{
    const int64_t count = workshop->order_count ? helper_count(workshop) : 0;
    if (count > 0 && can_store(workshop->device))
        share_out(workshop, (size_t)count);
    for (size_t i = 0; i < workshop->order_count; i++)
        free(workshop->orders[i].bytes);
    free(workshop->orders);
}
