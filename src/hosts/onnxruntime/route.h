/* The way of a run through a group. It has one leg, unless the CPU needs what the device computes,
 * as for a shape that depends on data. Each leg is a graph of its own. */
#pragma once

#include "model.h"

enum end_kind {
    GROUP_INPUT,
    GROUP_OUTPUT,
    /* One leg leaves it on the device for later ones. */
    PASSED,
    /* The CPU has its elements without waiting for the device. */
    KNOWN,
    /* Only its shape is wanted. */
    MEASURED,
    /* The memory of a KV cache, which a leg reads and writes. */
    ROOM,
};

/* A tensor that enters or leaves a leg. All but `kind`, `place` and `staging` are of one run. */
struct end {
    enum end_kind kind;
    /* Among the group's inputs or outputs. */
    int place;
    /* Only those have data. */
    struct host_tensor tensor;
    /* What graphs are bound to: the host's own tensor, or one in `staging`. */
    clatch_tensor *view, *staging;
    bool is_staged;
    /* A packed copy in the CPU's memory, once it is needed. */
    void *elements;
    struct end *next;
};

/* What an end is called within one leg. */
struct port {
    struct value *value;
    struct end *end;
    /* An input's first shape and first elements, with -1 for each that has changed since. */
    struct integer_list {
        int count;
        int64_t items[CLATCH_MAX_RANK];
    } seen_shape, seen_elements;
    struct port *next;
};

struct leg {
    struct model *model;
    const struct node *nodes;
    size_t node_count;
    /* Its graphs have a parameter for each input, and then for each output. */
    struct port *inputs, *outputs;
    int port_count;
    clatch_tensor **bound;
    struct cache *caches;
    clatch_graph_cache *plans;
    /* That of the last run, or NULL. */
    const struct plan *plan;
};

struct route {
    struct model model;
    struct leg *legs;
    int leg_count;
    struct end *ends;
};

/* NOLINTNEXTLINE(bugprone-macro-parentheses): it declares `name`. */
#define FOR_EACH(name, first) for (__typeof__(*(first)) *name = (first); name; name = name->next)

/* `route` starts zeroed, and needs route_free also after a failure. */
OrtStatus *route_load(struct route *route, const OrtGraph *graph, const OrtNode *fused_node,
                      clatch_device *device);
void route_free(struct route *route);

/* These serve while it loads, and give NULL if memory runs out. The first gives the end by which a
 * value reaches later legs. */
struct end *route_end_of(struct route *route, struct value *value);
struct end *route_add_end(struct route *route, enum end_kind kind);
struct port *route_add_output(struct route *route, struct leg *leg, struct value *value,
                              struct end *end);

/* Decides which nodes the CPU runs while it records, and sorts all by their legs. */
OrtStatus *assign_legs(struct model *model);
