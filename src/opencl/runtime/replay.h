/* Runs a recipe again and again through the driver's recorder. Whatever cannot be recorded or
 * played is launched as usual, so that replay is never the cause of a failure. */
#pragma once

#include "opencl/runtime/recipe.h"

enum {
    /* Fewer are as quick to launch. */
    LEAST_REPLAYED_LAUNCHES = 4
};

/* Starts as zeros, but for the recorder. */
struct replay {
    /* Without one, this only launches. */
    const struct recorder *recorder;
    struct recording *recording;
    /* Since it was last forgotten, as far as that matters. */
    int runs;
    /* The recorder took some of the last run. */
    bool has_played;
};

/* Like launch_recipe, in whichever lane the queue has by now. The queue and the recipe are the same
 * until the replay is forgotten. */
clatch_status replay_run(clatch_queue *queue, struct recipe *recipe, struct replay *replay);

/* Drops what was recorded, which lasts while it plays. */
void replay_forget(clatch_queue *queue, struct replay *replay);

/* Forgets those that have the queue's scratch buffer among their arguments. */
void replays_forget_scratch(clatch_queue *queue);

/* Frees the forgotten recordings that have ended, or all of them if the queue `is_finished`. */
void replays_collect(clatch_queue *queue, bool is_finished);
