/* Blurs an image on two one-core sub-devices, checks the result against float64, and compares the
 * time with that of one of them.
 *
 * Usage: clatch-split-image [SIDE [ROUNDS]] */
#include "base/numbers.h"

#include "base/os/clocks.h"

#include <clatch/clatch.h>

#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    RADIUS = 3,
    TAPS = 2 * RADIUS + 1,
    MAX_SIDE = 8192,
    MAX_ROUNDS = 1000,
    EXIT_USAGE = 2,
    EXIT_NO_SUB_DEVICES = 77,
};

/* The pixels are below 1 and the weights add up to 1, so this allows a rounding for each tap. */
#define TOLERANCE ((TAPS * TAPS + 1) * 0x1p-24)

struct blur {
    int64_t side;
    float *pixels, weights[TAPS][TAPS];
    clatch_stream *stream;
    clatch_tensor *image, *filter;
};

static void must(clatch_status status)
{
    if (status == CLATCH_OK)
        return;
    fprintf(stderr, "clatch-split-image: %s\n", clatch_last_error());
    exit(status == CLATCH_ERROR_NO_DEVICE ? EXIT_NO_SUB_DEVICES : EXIT_FAILURE);
}

static float *allocate_image(int64_t side)
{
    float *pixels = calloc((size_t)(side * side), sizeof *pixels);
    if (!pixels) {
        perror("clatch-split-image");
        exit(EXIT_FAILURE);
    }
    return pixels;
}

/* Splits the device that CLATCH_DEVICE names, or else the first that can be split. */
static clatch_context *open_two_cores(void)
{
    clatch_context *whole, *parts;
    must(clatch_context_create(NULL, &whole));
    clatch_device *device = clatch_context_default_device(whole);
    for (size_t index = 0; device && clatch_device_get_info(device)->max_sub_devices < 2; index++)
        device = getenv("CLATCH_DEVICE") ? NULL : clatch_context_device(whole, index);
    if (!device) {
        fprintf(stderr, "clatch-split-image: found no OpenCL device that splits in two\n");
        exit(EXIT_NO_SUB_DEVICES);
    }
    clatch_context_options options = CLATCH_CONTEXT_OPTIONS_INIT;
    options.strict = 1;
    must(clatch_context_create_sub_devices(&options, device, 2, (const uint32_t[]){1, 1}, &parts));
    clatch_context_release(whole);
    return parts;
}

static clatch_tensor *upload(clatch_stream *stream, int64_t side, const float *values)
{
    clatch_tensor *tensor;
    must(clatch_tensor_create(clatch_stream_device(stream), CLATCH_F32, 4,
                              (const int64_t[]){1, 1, side, side}, &tensor));
    must(clatch_tensor_write(stream, tensor, values, clatch_tensor_byte_count(tensor)));
    return tensor;
}

static void blur_init(struct blur *blur, clatch_device *device, int64_t side)
{
    static const float binomial[TAPS] = {1, 6, 15, 20, 15, 6, 1};
    blur->side = side;
    blur->pixels = allocate_image(side);
    for (int64_t at = 0; at < side * side; at++)
        blur->pixels[at] = (float)rand() / (float)RAND_MAX;
    for (int row = 0; row < TAPS; row++)
        for (int column = 0; column < TAPS; column++)
            blur->weights[row][column] = binomial[row] * binomial[column] / 4096;
    must(clatch_stream_create(device, &blur->stream));
    blur->image = upload(blur->stream, side, blur->pixels);
    blur->filter = upload(blur->stream, TAPS, &blur->weights[0][0]);
}

/* A group's op differs from that of one device only in its first argument. */
static double milliseconds_to_blur(const struct blur *blur, clatch_group *group, clatch_tensor *out)
{
    clatch_conv2d_options options = CLATCH_CONV2D_OPTIONS_INIT;
    options.window = (clatch_window){{1, 1}, {1, 1}, {RADIUS, RADIUS}, {RADIUS, RADIUS}};
    const int64_t start = clock_nanoseconds();
    must(group ? clatch_group_conv2d(group, blur->stream, out, blur->image, blur->filter, &options)
               : clatch_conv2d(blur->stream, out, blur->image, blur->filter, &options));
    must(clatch_stream_synchronize(blur->stream));
    return (double)(clock_nanoseconds() - start) / 1e6;
}

static double exact_pixel(const struct blur *blur, int64_t y, int64_t x)
{
    double sum = 0;
    for (int64_t row = y - RADIUS; row <= y + RADIUS; row++)
        for (int64_t column = x - RADIUS; column <= x + RADIUS; column++)
            if (row >= 0 && row < blur->side && column >= 0 && column < blur->side)
                sum += (double)blur->pixels[row * blur->side + column] *
                       blur->weights[row - y + RADIUS][column - x + RADIUS];
    return sum;
}

static double largest_error(const struct blur *blur, const clatch_tensor *out)
{
    float *result = allocate_image(blur->side);
    must(clatch_tensor_read(blur->stream, out, result, clatch_tensor_byte_count(out)));
    double largest = 0;
    for (int64_t at = 0; at < blur->side * blur->side; at++) {
        const double error = fabs(result[at] - exact_pixel(blur, at / blur->side, at % blur->side));
        largest = isnan(error) ? INFINITY : fmax(largest, error);
    }
    free(result);
    return largest;
}

/* The two take turns, after a round that compiles the kernel and measures the members. */
static bool compare(const struct blur *blur, clatch_group *group, int rounds)
{
    static double times[2][MAX_ROUNDS + 1];
    clatch_tensor *outs[2];
    for (int way = 0; way < 2; way++)
        outs[way] = upload(blur->stream, blur->side, blur->pixels);
    for (int round = 0; round <= rounds; round++)
        for (int way = 0; way < 2; way++)
            times[way][round] = milliseconds_to_blur(blur, way ? group : NULL, outs[way]);
    bool right = true;
    const int median = 1 + rounds / 2;
    for (int way = 0; way < 2; way++) {
        qsort(times[way] + 1, (size_t)rounds, sizeof(double), compare_doubles);
        const double error = largest_error(blur, outs[way]);
        printf("%-15s  %9.2f ms  error %.1e  %s\n", way ? "two sub-devices" : "one sub-device",
               times[way][median], error, error <= TOLERANCE ? "ok" : "WRONG");
        right = right && error <= TOLERANCE;
        clatch_tensor_release(outs[way]);
    }
    double shares[2];
    must(clatch_group_get_shares(group, CLATCH_WORK_CONV2D, 2, shares));
    printf("speed-up %.2f, with shares of %.2f and %.2f and %llu bytes copied\n",
           times[0][median] / times[1][median], shares[0], shares[1],
           (unsigned long long)clatch_group_counter(group, CLATCH_GROUP_BYTES_COPIED));
    return right;
}

static int read_number(const char *text, const char *name, int most)
{
    char *end;
    const long number = strtol(text, &end, 10);
    if (*end || number < 1 || number > most) {
        fprintf(stderr, "usage: clatch-split-image [SIDE [ROUNDS]]\n%s must be from 1 to %d\n",
                name, most);
        exit(EXIT_USAGE);
    }
    return (int)number;
}

int main(int argc, char **argv)
{
    const int side = argc > 1 ? read_number(argv[1], "SIDE", MAX_SIDE) : 2047,
              rounds = argc > 2 ? read_number(argv[2], "ROUNDS", MAX_ROUNDS) : 11;
    clatch_context *context = open_two_cores();
    clatch_device *cores[] = {clatch_context_device(context, 0), clatch_context_device(context, 1)};
    clatch_group *group;
    must(clatch_group_create(2, cores, &group));
    struct blur blur;
    blur_init(&blur, cores[0], side);
    printf("A %d x %d blur of %d x %d random pixels in %s memory on %s; medians of %d rounds.\n",
           TAPS, TAPS, side, side, clatch_memory_kind_name(clatch_tensor_memory_kind(blur.image)),
           clatch_device_get_info(cores[0])->name, rounds);
    const bool right = compare(&blur, group, rounds);

    free(blur.pixels);
    clatch_tensor_release(blur.image);
    clatch_tensor_release(blur.filter);
    clatch_stream_release(blur.stream);
    clatch_group_release(group);
    clatch_context_release(context);
    return right ? EXIT_SUCCESS : EXIT_FAILURE;
}
