/* Which ggml nodes Clatch computes, and with which of its ops. */
#ifndef CLATCH_GGML_TRANSLATE_H
#define CLATCH_GGML_TRANSLATE_H

#include "recorder.h"

bool translate_claims(const struct ggml_tensor *node);

/* Whether the node passes through the host, so that it cannot be part of a Clatch graph. */
bool translate_needs_host(const struct ggml_tensor *node);

/* Calls the node's ops on the recorder's stream. */
void translate_node(struct recorder *recorder, const struct ggml_tensor *node);

#endif
