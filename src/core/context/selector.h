/* Choosing a device by the text that a user gave. */
#pragma once

#include "core/context/context.h"

/* True for "auto", and for a NULL or blank selector. */
bool selector_is_automatic(const char *selector);

clatch_status select_device(clatch_context *context, const char *selector, clatch_device **device);

/* Sets the thread's message to the reason why the automatic choice is the CPU device. */
void explain_automatic_cpu(const clatch_context *context);
