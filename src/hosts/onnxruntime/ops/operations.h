/* ONNX's operators that Clatch has. Each file of this folder lists one family. */
#pragma once

#include "../recorder.h"

enum {
    /* An operator that changes in a later opset is left to the host. */
    NEWEST_OPSET = 28,
};

enum {
    FLOAT_TYPES = 1 << CLATCH_F16 | 1 << CLATCH_BF16 | 1 << CLATCH_F32,
    REAL_TYPES = FLOAT_TYPES | 1 << CLATCH_F64,
    INTEGER_TYPES = 1 << CLATCH_I8 | 1 << CLATCH_I16 | 1 << CLATCH_I32 | 1 << CLATCH_I64 |
                    1 << CLATCH_U8 | 1 << CLATCH_U16 | 1 << CLATCH_U32 | 1 << CLATCH_U64,
    NUMBER_TYPES = REAL_TYPES | INTEGER_TYPES,
    ALL_TYPES = NUMBER_TYPES | 1 << CLATCH_BOOL,
};

#define INPUT(index) (1u << (index))
#define ALL_INPUTS (~0u)

/* Goes before the type of an operator of ONNX Runtime's own domain. */
#define MICROSOFT "com.microsoft."

/* For its row: the names of the attributes, and how many inputs and outputs it may have. */
#define KNOWS(names, inputs, outputs) \
    .attributes = " " names " ", .known_inputs = (inputs), .known_outputs = (outputs)

enum {
    /* The output that `record` sets to the length of the counted ones: one i64 on the device. */
    COUNT_OUTPUT = 4,
    NOT_COUNTED = CLATCH_MAX_RANK,
    /* The variant of a norm that takes the mean off. */
    CENTRES = 1,
};

/* What an operator does to the magnitude of its inputs. */
enum growth {
    KEEPS_SIZE,
    CASTS,
    /* Its results are bounded, even for an infinite input. */
    SATURATES,
    /* Its results are bounded, or NaN for such an input. */
    STAYS_BOUNDED,
    NORMALISES,
    /* These three are of its first two inputs. */
    SUMS_PRODUCTS,
    MULTIPLIES,
    DIVIDES,
    GROWS_FAST,
    /* Its results are means of values, and its first three inputs are factors. */
    ATTENDS,
};

struct operation {
    const char *type;
    int oldest_version;
    /* What the first input may be. */
    int types;
    /* Returns the first output, and sets any others. */
    clatch_tensor *(*record)(struct recorder *recorder);
    /* For a `record` that serves several types: an op, a reduction or a pooling. */
    int variant;
    /* The inputs whose elements `record` reads. */
    unsigned host_inputs;
    /* The inputs whose elements it only moves, so that they may be symbols. */
    unsigned moved_inputs;
    /* The inputs that must come from an earlier leg. */
    unsigned settled_inputs;
    bool reads_only_shape;
    /* It gives other results in each run. */
    bool is_random;
    /* Like a product, it computes much more than it reads. SUMS_PRODUCTS and ATTENDS imply it. */
    bool is_heavy;
    /* It takes or gives integers of 4 bits. */
    bool takes_nibbles;
    enum growth growth;
    /* The axis of the second input that a product sums over, along which weights are stored. It may
     * count from the end. With 0, or if the node transposes them, it is their last. */
    int summed_axis;
    unsigned packed_inputs;
    /* NULL if it takes every valid node. */
    bool (*accepts)(const struct node *node);
    /* ONNX Runtime's operators grow without a new version, so each lists what it knows: the names
     * of attributes, with a space before and after each, and how many inputs and outputs. */
    const char *attributes;
    int known_inputs, known_outputs;
    /* For an operator whose results have a length that depends on data. `record` gives them with
     * room for the most, and this the axis of an output that is then cut, or NOT_COUNTED. */
    int (*counted_axis)(const struct node *node, int output);
    /* Makes one tensor of the `packed_inputs`, once, if those are constants and `packs` is NULL or
     * agrees. It takes the place of the first, and the others become absent. With ALL_INPUTS it is
     * the node's output instead. */
    clatch_tensor *(*pack)(struct recorder *recorder);
    bool (*packs)(const struct node *node);
};

/* Each list ends with an entry that has no type. */
#define FAMILY(list) extern const struct operation list[];
#include "families.h"
#undef FAMILY

bool is_onnx_domain(const char *domain);
const struct operation *find_operation(const char *domain, const char *type);

/* Follows each node that has a `counted_axis` with those that cut its outputs. */
OrtStatus *add_trimming_nodes(struct model *model);

static inline bool has_type(const struct value *value, int types)
{
    return value && (types >> value->dtype & 1);
}

/* The last bit stands for all later inputs too. */
static inline bool has_input(unsigned inputs, int index)
{
    return inputs & INPUT(index < 31 ? index : 31);
}

/* Whether the CPU needs the elements of that input. */
static inline bool reads_on_host(const struct node *node, int index)
{
    return has_input(node->operation->host_inputs, index) ||
           (node->runs_on_host && !node->operation->reads_only_shape);
}

/* Whether the CPU may run it while a graph is recorded. */
static inline bool suits_the_host(const struct operation *operation)
{
    return !operation->is_random && !operation->counted_axis && !operation->settled_inputs &&
           !operation->pack;
}

bool has_one_output(const struct node *node);
