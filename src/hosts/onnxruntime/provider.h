/* The execution provider of one session. */
#ifndef CLATCH_ONNXRUNTIME_PROVIDER_H
#define CLATCH_ONNXRUNTIME_PROVIDER_H

#include "host.h"

OrtStatus *provider_create(const OrtSessionOptions *options, const OrtLogger *logger, OrtEp **made);
void provider_release(OrtEp *table);

#endif
