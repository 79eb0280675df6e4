#include "ops/products.h"

void check_product(const struct product *product, struct product_size size)
{
    const bool is_gemv = !product->transposes[1];
    if (!case_begin(shape_count(&product->c_batch) * size.m * size.n * size.k,
                    "%s %s %s by %s, m=%" PRId64 " n=%" PRId64 " k=%" PRId64 "%s%s, activation %d",
                    is_gemv ? "gemv" : "gemm", product->transposes,
                    clatch_dtype_name(product->a.dtype), clatch_dtype_name(product->b.dtype),
                    size.m, size.n, size.k, product->precision ? ", narrow" : "",
                    product->scaled ? ", scaled" : "", product->activation))
        return;
    clatch_gemm_options options = CLATCH_GEMM_OPTIONS_INIT;
    options.transpose_a = product->transposes[0] == 'T';
    options.transpose_b = product->transposes[1] == 'T';
    options.activation = product->activation;
    options.precision = product->precision;
    options.alpha = product->scaled ? -0.7 : 1;
    options.beta = product->scaled ? 1.3 : 0;

    const struct shape b_shape =
        is_gemv ? shape_with(product->b_batch, size.k)
                : shape_of_matrices(product->b_batch, size.k, size.n, options.transpose_b);
    const struct shape c_shape =
        shape_without(shape_of_matrices(product->c_batch, size.m, size.n, false), is_gemv);
    struct test_tensor *a =
        case_input("a", product->a,
                   shape_of_matrices(product->a_batch, size.m, size.k, options.transpose_a), 1);
    struct test_tensor *b = case_input("b", product->b, b_shape, 1);
    struct test_tensor *bias =
        case_input("bias", product->bias, SHAPE(is_gemv ? size.m : size.n), 4);
    struct test_tensor *c = product->scaled ? case_input("c", product->c, c_shape, 4)
                                            : case_output("c", product->c, c_shape);
    options.bias = view_of(bias);
    reference_product(c, a, b, bias, &options, is_gemv);
    CASE_RUN(
        (is_gemv ? clatch_gemv : clatch_gemm)(test_stream(), c->view, a->view, b->view, &options));
}

void check_product_sizes(const struct product *product, const struct product_size *sizes,
                         size_t count)
{
    for (size_t i = 0; i < count; i++)
        check_product(product, sizes[i]);
}

struct product random_product(struct random *random)
{
    static const char *const transposes[] = {"NN", "NT", "TN", "TT", "N", "T"};
    static const clatch_op activations[] = {CLATCH_OP_NONE, CLATCH_OP_SILU, CLATCH_OP_RELU,
                                            CLATCH_OP_GELU_TANH};
    struct product product = {.c = random_float_form(random)};
    product.a = random_float_form(random);
    product.b = random_float_form(random);
    product.transposes = transposes[random_below(random, COUNT_OF(transposes))];
    product.bias = random_optional_form(random);
    product.activation = activations[random_below(random, COUNT_OF(activations))];
    product.precision = random_below(random, 2);
    product.scaled = random_below(random, 2);
    product.c_batch = random_shape(random, (int)random_below(random, 3), 2);
    product.a_batch = random_broadcast(random, product.c_batch, 0);
    product.b_batch = random_broadcast(random, product.c_batch, 0);
    return product;
}

struct product_size random_product_size(struct random *random, const struct product *product)
{
    /* One side is long, so that the case stays quick. */
    struct shape sides = random_shape(random, 3, 14);
    sides.lengths[random_below(random, 3)] += random_below(random, 400);
    return (struct product_size){sides.lengths[0], product->transposes[1] ? sides.lengths[1] : 1,
                                 sides.lengths[2]};
}
