/* Initializers that the user replaced with AddInitializer.
 *
 * A graph shows the file's values, and the host hands the user's only to nodes in whose memory they
 * lie. No call lists them, but options refuse a name that they already have. */
#ifndef CLATCH_ONNXRUNTIME_OVERRIDES_H
#define CLATCH_ONNXRUNTIME_OVERRIDES_H

#include "model.h"

/* Sets `is_overridden`. The options stay as they are. */
OrtStatus *mark_overrides(struct model *model, const OrtSessionOptions *options);

#endif
