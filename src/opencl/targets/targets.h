/* A target is one way to do the work of a family. A task goes to the first in its family's list
 * whose tier is on, that accepts it, and that has neither failed nor lost its race on the device.
 * If its self-test cannot run, for want of memory or of a working driver, the task fails and the
 * target stays. */
#pragma once

#include "backend/tiers.h"
#include "opencl/targets/trial.h"

enum family {
    /* How work-items cooperate in every kernel, such as those of norms and reductions. */
    FAMILY_LANES,
    /* Matrix products, and those of two 16-bit inputs. */
    FAMILY_MATMUL,
    FAMILY_TILES,
    FAMILY_EXPERTS,
    FAMILY_ROW_SCALING,
    FAMILY_ATTENTION,
    FAMILY_CONVOLUTION,
    FAMILY_TRAINED_ATTENTION,
    FAMILY_FILTER_GRADIENT,
    /* Joining a plan's launches; see ops/chains.h. */
    FAMILY_CHAINS,
};

typedef bool condition(const struct recipe *recipe, const clatch_task *task);
typedef clatch_status chooser(struct recipe *recipe, const clatch_task *task);

struct target {
    enum family family;
    enum tier tier;
    const char *name;
    /* NULL accepts every task. */
    condition *accepts;
    /* If this finds the task unsupported after all, the next target gets it. */
    chooser *choose;
    /* It runs before the first use on a device. Only portable targets may lack one. */
    struct trial_shape self_test;
    /* If it has a kind: what it must do faster than the tiers below; see race.h. */
    struct trial_shape race;
    /* Bits of enum feature. Without all of them it is absent, though its tier is on. */
    unsigned needs;
    /* Only for lanes: their primitives, and whether one work-item does a group's work. */
    enum primitives primitives;
    bool is_serial;
    /* It brings inputs of two types to the 16-bit one. */
    bool narrows;
};

/* The lists, one after the other. A target without a name ends them. */
extern const struct target targets[];

/* Naming `subgroup` or `matrix` as the highest tier spares their targets the races. */
clatch_status targets_create(clatch_backend_device *device, enum tier highest);
void targets_release(clatch_backend_device *device);

/* Runs the self-tests and races of the tier's targets. */
const clatch_tier_info *tier_info(clatch_backend_device *device, size_t tier);

/* Comes before any other choice for a task, since lanes that fail take their tiers with them. */
clatch_status choose_lanes(struct recipe *recipe);

/* NULL if no target takes the task. One whose self-test cannot run yet is taken to pass. */
const struct target *find_target(const struct recipe *recipe, enum family family,
                                 const clatch_task *task);
clatch_status choose_target(struct recipe *recipe, enum family family, const clatch_task *task);

/* Whether the recipe may use it. */
bool has_tier(const struct recipe *recipe, enum tier tier);

/* Whether any target of the family is left. It runs no self-test. */
bool has_targets(const struct recipe *recipe, enum family family);

/* Says whether the task is worth choosing for again. The thread's message tells why a kernel of
 * `culprit` cannot run, or if that is NULL, why the task is too large for what was chosen. */
bool give_way(struct recipe *recipe, const struct target *culprit);
