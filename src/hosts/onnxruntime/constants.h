/* Decides which values the CPU needs, and gives each constant its place. */
#ifndef CLATCH_ONNXRUNTIME_CONSTANTS_H
#define CLATCH_ONNXRUNTIME_CONSTANTS_H

#include "model.h"

/* The host's graph must still be there. */
OrtStatus *place_constants(struct model *model, clatch_device *device);

#endif
