#include "opencl/ops/chains.h"

#include "backend/footprint.h"
#include "backend/kinds.h"
#include "base/hash.h"
#include "base/numbers.h"
#include "opencl/runtime/memory.h"
#include "opencl/runtime/workshop.h"
#include "opencl/targets/targets.h"

#include <stdlib.h>
#include <string.h>

enum {
    /* A launch is small if the device holds its groups in so many turns. */
    MOST_WAVES = 2,
    /* So many large launches may move ahead of a chain while it waits for more links. */
    MOST_OVERTAKERS = 8,
    /* A product with about this many quantised weights runs for as long as its launch takes. */
    WEIGHTS_OF_A_LAUNCH = 28 << 20,
};

/* The memory that a launch may touch: that of its task's operands, and the scratch buffer. */
struct reach {
    int count;
    struct area {
        const void *root;
        bool is_written;
        struct footprint bytes;
    } areas[CLATCH_TASK_MAX_OPERANDS + 1];
};

/* A chain that may still grow. Each link has the first stage that follows all that it needs. */
struct draft {
    int count, overtakers;
    struct link {
        struct launch launch;
        struct reach reach;
        int stage;
    } links[MOST_LINKS];
};

static void find_reach(const struct launch *launch, struct reach *reach)
{
    const clatch_task *task = launch->task;
    reach->count = 0;
    for (int place = 0; place < task->operand_count; place++) {
        if (!task_operand(task, place))
            continue;
        const clatch_memory_info *memory = &task->operands[place].memory->info;
        struct area *area = &reach->areas[reach->count++];
        area->root = memory->root;
        area->is_written = operand_has(task, place, IS_WRITTEN);
        footprint_of_operand(task, place, &area->bytes);
        area->bytes.start += (int64_t)memory->origin;
        area->bytes.end += (int64_t)memory->origin;
    }
    bool has_scratch = false;
    for (int i = 0; i < MAX_KERNEL_BUFFERS; i++)
        has_scratch |= launch->buffers[i] == scratch_memory;
    if (has_scratch)
        reach->areas[reach->count++] =
            (struct area){scratch_memory, true, {.end = 1, .run_bytes = 1}};
}

static bool must_keep_order(const struct reach *first, const struct reach *second)
{
    for (const struct area *a = first->areas; a < first->areas + first->count; a++)
        for (const struct area *b = second->areas; b < second->areas + second->count; b++)
            if (a->root == b->root && (a->is_written || b->is_written) &&
                footprints_may_overlap(&a->bytes, &b->bytes))
                return true;
    return false;
}

static int first_free_stage(const struct draft *draft, const struct reach *reach)
{
    int stage = 0;
    for (const struct link *link = draft->links; link < draft->links + draft->count; link++)
        if (link->stage >= stage && must_keep_order(&link->reach, reach))
            stage = link->stage + 1;
    return stage;
}

/* Every group of a chain takes the room of its largest. */
static bool fits_groups_of(const struct recipe *recipe, const struct launch *launch, int group)
{
    return launch->groups * group <=
           (int64_t)MOST_WAVES * CHAIN_THREADS_PER_UNIT * recipe->device->info.compute_units;
}

static bool is_small(const struct recipe *recipe, const struct launch *launch)
{
    const int group = launch->variant.group;
    const bool may_join =
        (launch->variant.family->joins_chains && !launch->stays_apart) || recipe->forced;
    return may_join && group % CHAIN_WARP == 0 && group <= CHAIN_THREADS_PER_UNIT &&
           fits_groups_of(recipe, launch, group);
}

static size_t value_bytes(const struct launch *launch)
{
    return layout_bytes(&launch->variant) +
           (size_t)round_up((int64_t)launch->variant.family->params_bytes, 8);
}

/* Those of a chain, in the order of their first use. The first is the queue's counter. */
struct buffers {
    int count;
    const clatch_memory *memories[MOST_CHAIN_BUFFERS + MAX_KERNEL_BUFFERS];
};

/* Adds the launch's to them, and returns their places. */
static uint32_t share_buffers(struct buffers *shared, const struct launch *launch)
{
    uint32_t places = 0;
    for (unsigned own = 0; own < launch->variant.family->buffer_count; own++) {
        int place = 1;
        while (place < shared->count && shared->memories[place] != launch->buffers[own])
            place++;
        if (place == shared->count)
            shared->memories[shared->count++] = launch->buffers[own];
        places |= (uint32_t)place << 4 * own;
    }
    return places;
}

static bool has_room(const struct recipe *recipe, const struct draft *draft,
                     const struct launch *added)
{
    const struct launch *longest = added;
    int group = added->variant.group;
    int64_t local_bytes = added->program->local_bytes;
    size_t arguments =
        sizeof(chain_params) + MOST_CHAIN_BUFFERS * sizeof(cl_mem) + value_bytes(added);
    struct buffers buffers = {.count = 1};
    for (int i = 0; i < draft->count; i++) {
        const struct launch *launch = &draft->links[i].launch;
        longest = launch->groups > longest->groups ? launch : longest;
        group = (int)max_i64(group, launch->variant.group);
        local_bytes += round_up(launch->program->local_bytes, 128);
        arguments += value_bytes(launch);
        share_buffers(&buffers, launch);
    }
    share_buffers(&buffers, added);
    return draft->count < MOST_LINKS && buffers.count <= MOST_CHAIN_BUFFERS &&
           fits_groups_of(recipe, longest, group) && local_bytes <= recipe->device->local_bytes &&
           arguments <= recipe->device->argument_bytes;
}

/* Puts the links at `to`, stage by stage, and returns the place after them. */
static struct launch *close_draft(struct draft *draft, struct launch *to)
{
    struct launch *const first = to;
    for (int stage = 0; to < first + draft->count; stage++) {
        const int earlier = (int)(to - first);
        for (const struct link *link = draft->links; link < draft->links + draft->count; link++)
            if (link->stage == stage) {
                *to = link->launch;
                to++->awaited_links = earlier;
            }
    }
    if (draft->count > 1)
        first->link_count = draft->count;
    draft->count = draft->overtakers = 0;
    return to;
}

static void mark_chains(struct recipe *recipe, struct draft *draft)
{
    struct launch *to = recipe->launches;
    for (size_t i = 0; i < recipe->count; i++) {
        struct link next = {.launch = recipe->launches[i]};
        const bool joins = is_small(recipe, &next.launch);
        if (joins || draft->count)
            find_reach(&next.launch, &next.reach);
        next.stage = first_free_stage(draft, &next.reach);
        if (joins ? !has_room(recipe, draft, &next.launch)
                  : next.stage > 0 || ++draft->overtakers > MOST_OVERTAKERS) {
            to = close_draft(draft, to);
            next.stage = 0;
        }
        if (joins)
            draft->links[draft->count++] = next;
        else
            *to++ = next.launch;
    }
    close_draft(draft, to);
}

static uint64_t signature_of(const struct launch *first)
{
    uint64_t hash = 1;
    for (int i = 0; i < first->link_count; i++)
        hash = hash_mix(hash, first[i].program->number);
    return hash;
}

/* A chain's program takes as long to build as thousands of launches, so it has to recur. */
static bool recurs(const struct recipe *recipe, const struct launch *chain)
{
    const uint64_t signature = signature_of(chain);
    for (const struct launch *other = recipe->launches; other < recipe->launches + recipe->count;
         other++)
        if (other != chain && other->link_count == chain->link_count &&
            signature_of(other) == signature)
            return true;
    return false;
}

static clatch_status build_chains(struct recipe *recipe)
{
    for (struct launch *first = recipe->launches; first < recipe->launches + recipe->count;
         first++) {
        if (!first->link_count || !(recipe->forced || recurs(recipe, first)))
            continue;
        /* Asking only now spares the self-test where no chain is wanted. */
        if (!recipe->forced && !find_target(recipe, FAMILY_CHAINS, NULL))
            break;
        struct chain chain = {.count = first->link_count};
        struct buffers buffers = {.count = 1};
        for (int i = 0; i < chain.count; i++) {
            chain.parts[i] = first[i].program;
            chain.buffer_places[i] = first[i].buffer_places = share_buffers(&buffers, &first[i]);
        }
        chain.buffer_count = buffers.count;
        const struct program *program;
        const clatch_status status = chain_program_get(recipe->device, &chain, &program);
        if (status == CLATCH_OK)
            first->chain = program;
        else if (status == CLATCH_ERROR_BUILD && !recipe->forced)
            device_log(recipe->device, CLATCH_LOG_DEBUG, "a chain stays apart: %s",
                       error_message());
        else
            return status;
    }
    return CLATCH_OK;
}

clatch_status form_chains(struct recipe *recipe)
{
    if (recipe->count < 2 || !has_targets(recipe, FAMILY_CHAINS))
        return CLATCH_OK;
    /* The links must exist first. Those of the self-test are ordered with them. */
    if (recipe->workshop && recipe->workshop->deferrals) {
        find_target(recipe, FAMILY_CHAINS, NULL);
        return CLATCH_OK;
    }
    struct draft *draft = malloc(sizeof *draft);
    REQUIRE_MEMORY(draft);
    draft->count = draft->overtakers = 0;
    mark_chains(recipe, draft);
    free(draft);
    return build_chains(recipe);
}

bool is_bound_by_launches(const clatch_task *tasks, size_t count)
{
    double weights = 0;
    int64_t products = 0;
    for (const clatch_task *task = tasks; task < tasks + count; task++) {
        if (task->kind == CLATCH_TASK_EXPERTS)
            return false;
        if (task->kind != CLATCH_TASK_MATMUL)
            continue;
        products++;
        weights += (double)layout_count(&task->operands[CLATCH_MATMUL_B]) *
                   (task_operand(task, CLATCH_MATMUL_UP) ? 2 : 1);
    }
    return count >= MOST_LINKS && weights <= (double)products * WEIGHTS_OF_A_LAUNCH;
}
