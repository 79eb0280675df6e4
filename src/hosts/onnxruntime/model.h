/* A copy of a graph's structure, since the host's lasts only for one call. */
#pragma once

#include "host.h"

enum {
    UNKNOWN_RANK = -1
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
    int rank;
    const struct node *producer;
    /* The host's data of a constant, for as long as its graph lasts. */
    const OrtValue *initializer;
    bool is_constant, is_overridden, is_graph_output;
    /* A node that is left to the host reads it. */
    bool is_read_by_host;
    /* It needs the range of f32, and would be rounded to f16 on its way into or out of a group. */
    bool overflows_between_groups;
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
};

struct model {
    /* Each comes after those whose outputs it reads. */
    struct node *nodes;
    /* The host's, for as long as its graph lasts. */
    const OrtNode **sources;
    size_t node_count;
    struct value *values;
    void *values_by_name;
    struct allocation *allocations;
};

/* `model` starts zeroed, and needs model_free also after a failure. */
OrtStatus *model_load(struct model *model, const OrtGraph *graph);
void model_free(struct model *model);

/* Decides which values the CPU needs, and uploads constants. The host's graph must still be there.
 */
OrtStatus *place_constants(struct model *model, clatch_device *device);

/* The model's values that have the names of the inputs and outputs of a node of any graph. */
OrtStatus *model_load_ends(struct model *model, const OrtNode *node, struct value_list *inputs,
                           struct value_list *outputs);

/* Zeroed memory that is freed with the model, or NULL. */
void *model_allocate(struct model *model, size_t count, size_t item_bytes);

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
struct integers integers_attribute(const struct node *node, const char *name);
