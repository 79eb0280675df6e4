/* A copy of a graph's structure, since the host's lasts only for one call. */
#pragma once

#include "host.h"

enum {
    UNKNOWN_RANK = -1,
    UNKNOWN_LENGTH = -1,
};

/* How large a value may be, beside the inputs of the model and the outputs of its layers. */
enum magnitude {
    /* It follows from constants and shapes alone. */
    FIXED,
    /* Like a probability. */
    BOUNDED,
    /* In proportion to those: an activation. */
    LINEAR,
    /* Like a square, a quotient or a sum of any length. */
    UNBOUNDED,
};

struct value {
    const char *name;
    /* 0 unless it is a tensor of a type that Clatch has. */
    clatch_dtype dtype;
    /* Its elements have 4 bits. Its tensor is then a list of bytes that hold two each. */
    bool has_nibbles;
    /* As far as the model states them. */
    int rank;
    int64_t shape[CLATCH_MAX_RANK];
    struct node *producer;
    /* The nodes that read its elements, with the host if it is an output of the group, and the last
     * of those nodes. `is_measured` is for those that read only its shape. */
    int reader_count;
    const struct node *reader;
    bool is_measured;
    /* The host's data of a constant, for as long as its graph lasts. */
    const OrtValue *initializer;
    bool is_constant, is_overridden, is_graph_output;
    /* A node that is left to the host reads it. */
    bool is_read_by_host;
    /* It needs the range of f32, and would be rounded to f16 on its way into or out of a group. */
    bool overflows_between_groups;
    /* It comes from shapes, constants and the host's short inputs, and not from the device. */
    bool is_early;
    /* Its elements decide a shape, so they must be known while a graph is recorded. */
    bool is_needed_on_host;
    /* During one recording: its i64 elements on the host may be symbols for lengths that vary. */
    bool has_symbols;
    enum magnitude magnitude;
    /* It is an f16 result that is stored as f16. */
    bool stays_half;
    /* An infinity in it would show in a later value that does. */
    bool reaches_a_half;
    /* A constant owns these. The others have them during one recording. */
    clatch_tensor *on_host, *on_device;
    /* What its producer keeps from run to run, or NULL. */
    clatch_tensor *lasting;
    /* How it reaches other legs than its producer's, and what the latest of them calls it. */
    struct end *end;
    struct value *alias;
    int alias_leg;
    struct value *next;
};

/* Absent optional values are NULL. */
struct value_list {
    int count;
    struct value **items;
};

struct attribute {
    const char *name;
    /* Integers, floats, a string or a tensor's elements. NULL for other kinds. */
    void *data;
    size_t bytes;
};

struct node {
    const char *name, *type;
    /* Its domain is ONNX's own. */
    bool is_onnx;
    /* NULL if Clatch has none of that type. */
    const struct operation *operation;
    /* The first opset with this meaning of the type. */
    int version;
    /* `captures` are what the bodies of a branch or loop read. */
    struct value_list inputs, outputs, captures;
    int attribute_count;
    struct attribute *attributes;
    int leg, latest_leg;
    /* It is arithmetic on shapes, which the CPU does while the graph is recorded. */
    bool runs_on_host;
    /* The first of its operation's `packed_inputs` stands for them all. */
    bool is_packed;
    /* Its KV cache lies in rooms, as caches.h tells. */
    bool has_rooms;
};

struct model {
    /* Each comes after those whose outputs it reads. */
    struct node *nodes;
    /* The host's, for as long as its graph lasts and the nodes are as they were loaded. */
    const OrtNode **sources;
    size_t node_count;
    struct value *values;
    void *values_by_name;
    struct allocation *allocations;
};

/* `model` starts zeroed, and needs model_free also after a failure. */
OrtStatus *model_load(struct model *model, const OrtGraph *graph);
void model_free(struct model *model);

/* A new value with the name, type and shape of another, or NULL. */
struct value *model_add_value(struct model *model, const struct value *like);

/* For nodes that have moved, in memory of the model's. */
void model_replace_nodes(struct model *model, struct node *nodes, size_t count);

/* `outputs` are those of the group. */
void model_count_readers(const struct model *model, const struct value_list *outputs);

/* The number of elements, or UNKNOWN_LENGTH. */
int64_t stated_count(const struct value *value);

/* These two need the host's graph. The first has operations pack their weights, and the second
 * uploads the other constants, once it is known which the CPU needs. */
OrtStatus *pack_constants(struct model *model, clatch_device *device);
OrtStatus *place_constants(struct model *model, clatch_device *device);

/* The model's values that have the names of the inputs and outputs of a node of any graph. */
OrtStatus *model_load_ends(struct model *model, const OrtNode *node, struct value_list *inputs,
                           struct value_list *outputs);

/* Zeroed memory that is freed with the model, or NULL. */
void *model_allocate(struct model *model, size_t count, size_t item_bytes);

/* The one node that has any use for a value, or NULL. */
static inline const struct node *only_reader(const struct value *value)
{
    return value->reader_count == 1 && !value->is_measured ? value->reader : NULL;
}

static inline struct value *value_at(const struct value_list *list, int index)
{
    return index < list->count ? list->items[index] : NULL;
}

struct integers {
    int count;
    const int64_t *items;
};

const struct attribute *find_attribute(const struct node *node, const char *name);
int64_t integer_attribute(const struct node *node, const char *name, int64_t absent);
double real_attribute(const struct node *node, const char *name, double absent);
const char *text_attribute(const struct node *node, const char *name, const char *absent);

/* The place of an attribute's text among some names, or -1. Without it, the first is meant. */
#define CHOICE(node, name, ...) \
    choice_attribute((node), (name), (const char *[]){__VA_ARGS__, NULL})
int choice_attribute(const struct node *node, const char *name, const char *const *choices);
struct integers integers_attribute(const struct node *node, const char *name);
