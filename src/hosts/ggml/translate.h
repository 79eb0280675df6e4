/* Which ggml nodes Clatch computes, and with which of its ops. */
#pragma once

#include "recorder.h"

/* Whether Clatch has ops for the node. */
bool translate_knows(const struct ggml_tensor *node);

/* Whether the node only describes memory. */
bool translate_is_view(const struct ggml_tensor *node);

/* The leaf, or the node that computes, of which a tensor is a view. */
const struct ggml_tensor *translate_look_through_views(const struct ggml_tensor *tensor);

enum route {
    /* translate_node, as a part of a Clatch graph. */
    ROUTE_GRAPH,
    /* detour_run. */
    ROUTE_DETOUR,
};

/* For a node that has its memory, on the device whose buffers are of `own_type`. */
enum route translate_route(const struct ggml_tensor *node, ggml_backend_buffer_type_t own_type);

/* Calls the node's ops on the recorder's stream. */
void translate_node(struct recorder *recorder, const struct ggml_tensor *node);
