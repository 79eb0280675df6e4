#include "core/lender.h"

float lent_values[12];
int returned_count;

static struct {
    managed_tensor managed;
    int64_t shape[CLATCH_MAX_RANK], strides[CLATCH_MAX_RANK];
} offers[16];
static size_t offer_count;

static void reset_lender(void)
{
    for (size_t i = 0; i < COUNT_OF(lent_values); i++)
        lent_values[i] = (float)i;
    returned_count = 0;
    offer_count = 0;
}

TCase *add_lender_case(Suite *suite, const char *name)
{
    TCase *tests = add_device_case(suite, name);
    tcase_add_checked_fixture(tests, reset_lender, NULL);
    return tests;
}

static void count_return(managed_tensor *managed)
{
    (void)managed;
    returned_count++;
}

managed_tensor *offer(int first, int rank, const int64_t *shape, const int64_t *strides)
{
    ck_assert_uint_lt(offer_count, COUNT_OF(offers));
    __auto_type next = &offers[offer_count++];
    for (int axis = 0; axis < rank; axis++) {
        next->shape[axis] = shape[axis];
        next->strides[axis] = strides ? strides[axis] : 0;
    }
    next->managed = (managed_tensor){
        .version = {1, 1},
        .deleter = count_return,
        .tensor = {.data = lent_values,
                   .device = {1, 0},
                   .rank = rank,
                   .type = {2, 32, 1},
                   .shape = next->shape,
                   .strides = strides ? next->strides : NULL,
                   .byte_offset = first * sizeof(float)},
    };
    return &next->managed;
}

clatch_tensor *imported(managed_tensor *source)
{
    clatch_tensor *tensor = NULL;
    ck_assert_ok(clatch_tensor_from_dlpack(stream, source, &tensor));
    return kept(tensor);
}

managed_tensor *exported(const clatch_tensor *tensor)
{
    managed_tensor *managed = NULL;
    ck_assert_ok(clatch_tensor_to_dlpack(stream, tensor, &managed));
    return managed;
}
