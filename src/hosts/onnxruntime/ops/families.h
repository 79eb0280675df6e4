/* The lists of operations, for whatever FAMILY means where this is included. */
FAMILY(activation_operations)
FAMILY(elementwise_operations)
FAMILY(gather_operations)
FAMILY(grouped_attention_operations)
FAMILY(image_operations)
FAMILY(norm_operations)
FAMILY(piece_operations)
FAMILY(product_operations)
FAMILY(reduction_operations)
FAMILY(shape_operations)
FAMILY(source_operations)
#include "families_kinds.h"
#include "families_vision.h"
