/* Linked into a copy of the command, these take the place of the library's functions. They give it
 * what no sound device would, as the variables MOCK_FAULT and MOCK_NAME ask. */
#include <clatch/clatch.h>

#include <dlfcn.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define REAL(function) ((__typeof__(function) *)dlsym(RTLD_NEXT, #function))

static bool fault_is(const char *name)
{
    const char *fault = getenv("MOCK_FAULT");
    return fault && strcmp(fault, name) == 0;
}

const clatch_device_info *clatch_device_get_info(const clatch_device *device)
{
    static clatch_device_info changed;
    const clatch_device_info *info = REAL(clatch_device_get_info)(device);
    if (!info || (!getenv("MOCK_NAME") && !fault_is("no_f64")))
        return info;
    changed = *info;
    if (getenv("MOCK_NAME"))
        changed.name = getenv("MOCK_NAME");
    if (fault_is("no_f64")) {
        changed.backend = "opencl";
        changed.capabilities = "fp16 svm";
    }
    return &changed;
}

/* Sets the f32 element that lies `index` elements after the first. */
static clatch_status poke(clatch_stream *stream, clatch_tensor *out, int64_t index, double value)
{
    clatch_tensor *element = NULL;
    clatch_status status = clatch_tensor_view(out, CLATCH_F32, 0, NULL, NULL, 4 * index, &element);
    if (status == CLATCH_OK)
        status = clatch_fill(stream, element, value);
    clatch_tensor_release(element);
    return status;
}

clatch_status clatch_binary(clatch_stream *stream, clatch_op op, clatch_tensor *out,
                            const clatch_tensor *a, const clatch_tensor *b)
{
    /* The device under test runs first, and the reference stays sound. */
    static const clatch_stream *tested;
    tested = tested ? tested : stream;
    if (stream == tested && fault_is("unwritten"))
        return CLATCH_OK;
    const bool refuse = stream == tested && fault_is("refused");
    const clatch_status status = REAL(clatch_binary)(stream, op, out, a, refuse ? NULL : b);
    if (stream != tested || status != CLATCH_OK)
        return status;
    const int64_t count = clatch_tensor_element_count(out);
    if (fault_is("imprecise"))
        return clatch_scale(stream, out, out, 1.0005, 0);
    if (fault_is("last_element"))
        return poke(stream, out, count - 1, 100);
    if (fault_is("before"))
        return poke(stream, out, -1, 0);
    if (fault_is("after"))
        return poke(stream, out, count, 0);
    if (fault_is("between_rows"))
        return poke(stream, out, clatch_tensor_shape(out)[clatch_tensor_rank(out) - 1], 0);
    return status;
}

clatch_status clatch_device_tune(clatch_device *device, clatch_tune_fn report, void *user_data)
{
    static const clatch_tune_report script[] = {
        {sizeof *script, "gemm", "64x64", NULL, 4e-3, 4e-3, 1, 4, 0},
        {sizeof *script, "gemm", "8x\"8\"", "wrong result", 0, 4e-3, 2, 4, 0},
        {sizeof *script, "gemm", "128x64", NULL, 1e-3, 4e-3, 3, 4, 0},
        {sizeof *script, "gemm", "128x64", NULL, 1e-3, 4e-3, 3, 4, 1},
        {sizeof *script, "gemv", "256", NULL, 2e-5, 2e-5, 4, 4, 0},
        {sizeof *script, "gemv", "256", NULL, 2e-5, 2e-5, 4, 4, 1},
    };
    for (size_t i = 0; i < sizeof script / sizeof *script; i++) {
        if (i == 4 && fault_is("interrupt"))
            raise(SIGINT);
        if (i == 4 && fault_is("refused"))
            return REAL(clatch_device_tune)(NULL, report, user_data);
        if (report(user_data, &script[i]))
            break;
    }
    return REAL(clatch_device_tune)(device, NULL, NULL);
}
