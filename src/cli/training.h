/* The part of `check` for the ops of <clatch/training.h>. */
#pragma once

#include "cli/suite.h"

void add_training_cases(struct suite *suite);
clatch_status call_training_op(enum call call, clatch_stream *stream, clatch_tensor *const *t);
