/* A leg's graphs: one for each recent set of input shapes. A length that has had two values is
 * recorded as varying, so that the graph for its next one can be made by resizing. */
#pragma once

#include "alarms.h"
#include "route.h"

/* An output as it was recorded. Its lengths may be symbols. */
struct planned_output {
    /* That of a KNOWN end has data, which the origin owns. */
    struct host_tensor tensor;
    bool has_symbols;
};

/* What the plans that come from one recording share. */
struct origin {
    int holders, output_count;
    struct alarms alarms;
    struct planned_output outputs[];
};

struct plan {
    clatch_graph *graph;
    struct origin *origin;
};

/* Readies a leg whose ports are complete. */
OrtStatus *plans_open(struct leg *leg);

/* Sets `leg->plan` to the one for the tensors and elements of the inputs' ends, made if it is new.
 * With `widens_all`, it holds no result in f16. */
OrtStatus *plans_find(struct leg *leg, clatch_stream *stream, bool widens_all);

/* The others count by their elements or by their shapes. */
static inline bool is_read_by_graph(const struct value *input)
{
    return !input->is_needed_on_host && input->reader_count;
}
