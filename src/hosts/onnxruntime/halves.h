/* Which of a model's f16 values are stored as f16.
 *
 * The host's CPU provider computes runs of f16 nodes in f32, and models count on that range. So
 * results are held in f32, and rounded only by a Cast and at an output. But tensor cores want f16,
 * so the activations on their way to a product stay in it. Should one of them overflow all the
 * same, an alarm tells, and the run is repeated with none in f16. */
#pragma once

#include "model.h"

/* Sets `magnitude` for the results of all nodes. */
void estimate_magnitudes(struct model *model);

/* Sets `stays_half` and `reaches_a_half`. It must be known which nodes run on the CPU. */
void choose_halves(struct model *model);
