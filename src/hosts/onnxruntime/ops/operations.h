/* ONNX's operators that Clatch has. Each file of this folder lists one family. */
#pragma once

#include "../recorder.h"

enum {
    /* An operator that changes in a later opset is left to the host. */
    NEWEST_OPSET = 25,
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
    bool reads_only_shape;
    enum growth growth;
    /* The axis of the second input that a product sums over, along which weights are stored. It may
     * count from the end. With 0, or if the node transposes them, it is their last. */
    int summed_axis;
    /* NULL if it takes every valid node. */
    bool (*accepts)(const struct node *node);
};

/* Each list ends with an entry that has no type. */
extern const struct operation activation_operations[], elementwise_operations[], image_operations[],
    gather_operations[], piece_operations[], norm_operations[], product_operations[],
    reduction_operations[], shape_operations[], source_operations[];

bool is_onnx_domain(const char *domain);
const struct operation *find_operation(const char *type);

static inline bool has_type(const struct value *value, int types)
{
    return value && (types >> value->dtype & 1);
}

static inline bool reads_on_host(const struct operation *operation, int index)
{
    return index < 32 && (operation->host_inputs & INPUT(index));
}

/* Whether the node is arithmetic on shapes, which the CPU does while the graph is recorded. */
bool runs_on_host(const struct node *node);

bool has_one_output(const struct node *node);
