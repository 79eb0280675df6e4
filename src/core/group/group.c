/* A group's members and their shares. */
#include "core/group/group.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

void shares_from_weights(double *shares, const double *weights, size_t count)
{
    /* Scaled by the greatest, the weights cannot overflow their sum. */
    double greatest = 0, total = 0;
    for (size_t index = 0; weights && index < count; index++)
        greatest = fmax(greatest, weights[index]);
    for (size_t index = 0; index < count; index++) {
        shares[index] = weights ? weights[index] / greatest : 1;
        total += shares[index];
    }
    for (size_t index = 0; index < count; index++)
        shares[index] /= total;
}

static clatch_status check_members(size_t count, clatch_device *const *devices)
{
    if (count < 1 || count > CLATCH_MAX_GROUP_MEMBERS)
        return REFUSE("count is %zu, not from 1 to %d", count, CLATCH_MAX_GROUP_MEMBERS);
    REQUIRE(devices);
    for (size_t index = 0; index < count; index++) {
        if (!devices[index])
            return REFUSE("devices[%zu] is NULL", index);
        for (size_t earlier = 0; earlier < index; earlier++)
            if (devices[earlier] == devices[index])
                return REFUSE("devices[%zu] and devices[%zu] are both %s", earlier, index,
                              devices[index]->info->id);
    }
    return CLATCH_OK;
}

static clatch_status open_streams(clatch_group *group, clatch_device *const *devices)
{
    for (size_t index = 0; index < group->member_count; index++) {
        clatch_device *device = devices[index];
        TRY(prefix_failure(device->info->id, clatch_stream_create(device, &group->members[index])));
    }
    return CLATCH_OK;
}

clatch_status clatch_group_create(size_t count, clatch_device *const *devices, clatch_group **group)
{
    API_CALL;
    REQUIRE(group);
    TRY(check_members(count, devices));
    clatch_group *made = calloc(1, sizeof *made);
    REQUIRE_MEMORY(made);
    made->member_count = count;
    for (int kind = 0; kind < WORK_KIND_COUNT; kind++)
        shares_from_weights(made->divisions[kind].shares, NULL, count);
    const clatch_status status = open_streams(made, devices);
    if (status == CLATCH_OK)
        *group = made;
    else
        clatch_group_release(made);
    return status;
}

void clatch_group_release(clatch_group *group)
{
    if (!group)
        return;
    for (size_t index = 0; index < group->member_count; index++)
        clatch_stream_release(group->members[index]);
    clatch_stream_release(group->home);
    free(group);
}

size_t clatch_group_member_count(const clatch_group *group)
{
    return group ? group->member_count : 0;
}

clatch_device *clatch_group_member(const clatch_group *group, size_t index)
{
    return index < clatch_group_member_count(group) ? group->members[index]->device : NULL;
}

uint64_t clatch_group_counter(const clatch_group *group, clatch_group_counter_kind counter)
{
    if (group && counter == CLATCH_GROUP_BYTES_COPIED)
        return group->bytes_copied;
    return group && counter == CLATCH_GROUP_MEASUREMENTS ? group->measurements : 0;
}

clatch_status group_enter(clatch_group *group)
{
    REQUIRE(group);
    for (size_t index = 0; index < group->member_count; index++)
        TRY(device_check(group->members[index]->device));
    mutex_lock(&group->lock);
    return CLATCH_OK;
}

clatch_status group_leave(clatch_group *group, clatch_status status)
{
    mutex_unlock(&group->lock);
    return status;
}

static clatch_status check_division(const clatch_group *group, clatch_work_kind kind, size_t count)
{
    REQUIRE(group);
    if ((unsigned)kind >= WORK_KIND_COUNT)
        return REFUSE("kind is %d, which is no kind of work", (int)kind);
    if (count != group->member_count)
        return REFUSE("count is %zu, but the group has %zu members", count, group->member_count);
    return CLATCH_OK;
}

clatch_status clatch_group_get_shares(clatch_group *group, clatch_work_kind kind, size_t count,
                                      double *shares)
{
    API_CALL;
    TRY(check_division(group, kind, count));
    REQUIRE(shares);
    TRY(group_enter(group));
    memcpy(shares, group->divisions[kind].shares, count * sizeof *shares);
    return group_leave(group, CLATCH_OK);
}

static clatch_status check_weights(size_t count, const double *weights)
{
    bool has_worker = false;
    for (size_t index = 0; index < count; index++) {
        if (!isfinite(weights[index]) || weights[index] < 0)
            return REFUSE("weights[%zu] is %g, but must be finite and not negative", index,
                          weights[index]);
        has_worker = has_worker || weights[index] > 0;
    }
    return has_worker ? CLATCH_OK : REFUSE("the weights are all 0");
}

clatch_status clatch_group_set_shares(clatch_group *group, clatch_work_kind kind, size_t count,
                                      const double *weights)
{
    API_CALL;
    TRY(check_division(group, kind, count));
    if (weights)
        TRY(check_weights(count, weights));
    TRY(group_enter(group));
    struct division *division = &group->divisions[kind];
    shares_from_weights(division->shares, weights, count);
    division->is_fixed = weights != NULL;
    division->measured_size = 0;
    return group_leave(group, CLATCH_OK);
}
