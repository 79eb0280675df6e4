/* The groups of op tests, and what their tables of cases share.
 *
 * A table's entry is one choice of types, layouts and fused parts, which costs an OpenCL driver a
 * compilation. Each is run at many sizes, which cost little. */
#pragma once

#include "base/numbers.h"
#include "ops/reference.h"

#include <inttypes.h>
#include <math.h>

void add_elementwise_tests(Suite *suite);
void add_value_tests(Suite *suite);
void add_cast_tests(Suite *suite);
void add_complex_tests(Suite *suite);
void add_move_tests(Suite *suite);
void add_reduce_tests(Suite *suite);
void add_sum_tests(Suite *suite);
void add_top_k_tests(Suite *suite);
void add_pad_tests(Suite *suite);
void add_fold_tests(Suite *suite);
void add_composite_tests(Suite *suite);
void add_resize_tests(Suite *suite);
void add_matrix_tests(Suite *suite);
void add_combine_tests(Suite *suite);
void add_selection_tests(Suite *suite);
void add_draw_tests(Suite *suite);
void add_cell_tests(Suite *suite);
void add_sampling_tests(Suite *suite);
void add_misfit_tests(Suite *suite);
void add_row_tests(Suite *suite);
void add_gemm_tests(Suite *suite);
void add_quantised_product_tests(Suite *suite);
void add_experts_tests(Suite *suite);
void add_route_tests(Suite *suite);
void add_recurrence_tests(Suite *suite);
void add_attention_tests(Suite *suite);
void add_gradient_tests(Suite *suite);
void add_trained_attention_tests(Suite *suite);
void add_image_gradient_tests(Suite *suite);
void add_image_tests(Suite *suite);
void add_range_tests(Suite *suite);
void add_fused_tests(Suite *suite);
void add_chain_tests(Suite *suite);
void add_known_answer_tests(Suite *suite);

/* clang-format off */
#define F32(layout) {CLATCH_F32, (layout)}
#define F16(layout) {CLATCH_F16, (layout)}
#define BF16(layout) {CLATCH_BF16, (layout)}
#define F64(layout) {CLATCH_F64, (layout)}
#define BOOL(layout) {CLATCH_BOOL, (layout)}
#define I8(layout) {CLATCH_I8, (layout)}
#define I16(layout) {CLATCH_I16, (layout)}
#define I32(layout) {CLATCH_I32, (layout)}
#define I64(layout) {CLATCH_I64, (layout)}
#define U8(layout) {CLATCH_U8, (layout)}
#define U16(layout) {CLATCH_U16, (layout)}
#define U32(layout) {CLATCH_U32, (layout)}
#define U64(layout) {CLATCH_U64, (layout)}
/* An input that is left out, or an output that is the first input. */
#define ABSENT {0, DENSE}
#define IN_PLACE ABSENT
#define FORM(...) ((struct form)__VA_ARGS__)
#define SHAPE(...) ((struct shape){COUNT_OF(((int64_t[]){__VA_ARGS__})), {__VA_ARGS__}})
/* clang-format on */

/* The parts of random cases. */
struct form random_form(struct random *random, enum format_class lowest, enum format_class highest);
/* Without f64. */
struct form random_float_form(struct random *random);
struct form random_optional_form(struct random *random);
struct form random_index_form(struct random *random);
struct form random_quantised_form(struct random *random);
struct shape random_shape(struct random *random, int rank, int64_t longest);

/* A shape that broadcasts to `shape` and keeps its last `kept` axes. */
struct shape random_broadcast(struct random *random, struct shape shape, int kept);

struct shape shape_of_matrices(struct shape batch, int64_t rows, int64_t columns, bool transposed);

/* Such as "3x5", in a buffer that lasts until the next call. */
const char *shape_text(struct shape shape);

/* A new output of that form, or else `input` itself. */
struct test_tensor *output_or_in_place(struct form form, struct shape shape,
                                       struct test_tensor *input);

/* Random terms for scores, a third of them -infinity. Row 1 is all that, and row 2 starts so. */
struct test_tensor *case_mask(struct form form, struct shape shape);

/* Whole numbers from `low` to `high`. */
struct test_tensor *case_whole_numbers(const char *name, struct form form, struct shape shape,
                                       int64_t low, int64_t high);

/* Indices into `limit` rows. None repeats along the last axis, and some lie outside. */
struct test_tensor *case_indices(struct form form, struct shape shape, int64_t limit);

/* Ends the case. */
void run_copy(struct test_tensor *out, const struct test_tensor *x);
