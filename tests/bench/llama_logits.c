/* Feeds the same random tokens to a model on llama.cpp's CPU code and on the backend in
 * GGML_BACKEND_PATH, a prompt first and then one at a time, and compares the logits. */
#include <llama.h>

#include <dlfcn.h>
#include <getopt.h>
#include <libgen.h>
#include <math.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* This also builds against older hosts, which lack the successor of llama_decode. */
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

#define MAX_TOKENS 4096

static const char usage[] = "usage: llama-logits [OPTION]... MODEL.gguf\n"
                            "  -p N  tokens in the prompt (64)\n"
                            "  -n N  single tokens after it (4)\n"
                            "  -e X  largest relative error allowed (0.01)\n"
                            "  -g N  graph splits expected (2)\n"
                            "  -k T  type of the KV cache (f16)\n"
                            "  -c N  cells in the KV cache (as many as there are tokens)\n"
                            "  -u N  tokens in one graph (512)\n"
                            "  -l N  layers on the backend (all)\n"
                            "  -r S  use the RPC server at HOST:PORT; may be repeated\n"
                            "  -m    keep the experts' weights with the CPU\n"
                            "  -F    no flash attention\n"
                            "  -s    drop a token and shift the cache before each single token\n"
                            "  -y    scale positions with YaRN\n"
                            "  -v    show llama.cpp's whole log\n";

struct settings {
    const char *model_path;
    int prompt_length, step_count, expected_splits, layer_count;
    double tolerance;
    bool shifts, verbose, keeps_experts;
    struct llama_context_params context;
};

static int graph_splits;

static void read_log(enum ggml_log_level level, const char *text, void *user_data)
{
    const struct settings *settings = user_data;
    static const char label[] = " splits = ";
    const char *found = strstr(text, label);
    if (found)
        graph_splits = (int)strtol(found + strlen(label), NULL, 10);
    if (settings->verbose || level == GGML_LOG_LEVEL_ERROR ||
        (level != GGML_LOG_LEVEL_DEBUG && strstr(text, "clatch: ") == text))
        (void)fputs(text, stderr);
}

static bool decode(struct llama_context *context, llama_token *tokens, int count, float *logits,
                   size_t vocabulary)
{
    if (llama_decode(context, llama_batch_get_one(tokens, count)) != 0)
        return false;
    memcpy(logits, llama_get_logits_ith(context, -1), vocabulary * sizeof *logits);
    return true;
}

static bool feed(const struct settings *settings, struct llama_context *context, float *logits,
                 size_t vocabulary)
{
    llama_token tokens[MAX_TOKENS];
    for (size_t index = 0; index < MAX_TOKENS; index++)
        tokens[index] = (llama_token)((index * index * 7919 + 13) % vocabulary);

    bool ok = decode(context, tokens, settings->prompt_length, logits, vocabulary);
    for (int step = 0; ok && step < settings->step_count; step++) {
        if (settings->shifts) {
            llama_memory_seq_rm(llama_get_memory(context), 0, 0, 1);
            llama_memory_seq_add(llama_get_memory(context), 0, 1, -1, -1);
        }
        logits += vocabulary;
        ok = decode(context, &tokens[settings->prompt_length + step], 1, logits, vocabulary);
    }
    return ok;
}

/* Returns one row of logits for the prompt and one for each step, or NULL. */
static float *run(const struct settings *settings, bool offloaded, size_t *vocabulary)
{
    ggml_backend_dev_t no_devices[] = {NULL};
    struct llama_model_params parameters = llama_model_default_params();
    parameters.devices = offloaded ? NULL : no_devices;
    parameters.n_gpu_layers = offloaded ? settings->layer_count : 0;
    const struct llama_model_tensor_buft_override experts[2] = {
        {"_exps", ggml_backend_cpu_buffer_type()}};
    parameters.tensor_buft_overrides = settings->keeps_experts ? experts : NULL;
    /* Repacking a large model for the CPU takes longer than this comparison. */
    parameters.use_extra_bufts = false;
    struct llama_model *model = llama_model_load_from_file(settings->model_path, parameters);
    if (!model)
        return NULL;

    *vocabulary = (size_t)llama_vocab_n_tokens(llama_model_get_vocab(model));
    float *logits = calloc((size_t)(settings->step_count + 1) * *vocabulary, sizeof *logits);
    struct llama_context *context = llama_init_from_model(model, settings->context);
    if (!logits || !context || !feed(settings, context, logits, *vocabulary)) {
        free(logits);
        logits = NULL;
    }
    llama_free(context);
    llama_model_free(model);
    return logits;
}

static double relative_error(const float *actual, const float *expected, size_t count)
{
    double error = 0;
    double size = 0;
    for (size_t index = 0; index < count; index++) {
        error += pow((double)actual[index] - expected[index], 2);
        size += pow(expected[index], 2);
    }
    return sqrt(error / size);
}

static bool compare(const struct settings *settings, const float *actual, const float *expected,
                    size_t vocabulary)
{
    bool ok = graph_splits == settings->expected_splits;
    printf("graph splits %d; relative error of the logits: prompt", graph_splits);
    for (size_t row = 0; row <= (size_t)settings->step_count; row++) {
        const size_t start = row * vocabulary;
        const double error = relative_error(actual + start, expected + start, vocabulary);
        printf("%s %.1e", row == 1 ? ", tokens" : "", error);
        ok = ok && error <= settings->tolerance;
    }
    puts(ok ? "; ok" : "; FAILED");
    return ok;
}

static bool set_cache_type(struct llama_context_params *context, const char *name)
{
    for (int type = 0; type < GGML_TYPE_COUNT; type++) {
        const char *candidate = ggml_type_name(type);
        if (candidate && strcasecmp(candidate, name) == 0) {
            context->type_k = context->type_v = type;
            return true;
        }
    }
    return false;
}

static bool add_server(const char *endpoint)
{
    ggml_backend_reg_t rpc = ggml_backend_reg_by_name("RPC");
    ggml_backend_reg_t (*connect_to)(const char *) =
        rpc ? ggml_backend_reg_get_proc_address(rpc, "ggml_backend_rpc_add_server") : NULL;
    ggml_backend_reg_t server = connect_to ? connect_to(endpoint) : NULL;
    if (server)
        ggml_backend_register(server);
    else
        (void)fprintf(stderr, "%s: %s\n", endpoint, rpc ? "no answer" : "this host has no RPC");
    return server != NULL;
}

static bool parse_option(struct settings *settings, int option)
{
    char *end = NULL;
    switch (option) {
    case 'p':
        settings->prompt_length = (int)strtol(optarg, &end, 10);
        break;
    case 'n':
        settings->step_count = (int)strtol(optarg, &end, 10);
        break;
    case 'g':
        settings->expected_splits = (int)strtol(optarg, &end, 10);
        break;
    case 'l':
        settings->layer_count = (int)strtol(optarg, &end, 10);
        break;
    case 'c':
        settings->context.n_ctx = (uint32_t)strtoul(optarg, &end, 10);
        break;
    case 'u':
        settings->context.n_ubatch = (uint32_t)strtoul(optarg, &end, 10);
        break;
    case 'e':
        settings->tolerance = strtod(optarg, &end);
        break;
    case 'k':
        return set_cache_type(&settings->context, optarg);
    case 'r':
        return add_server(optarg);
    case 'm':
        settings->keeps_experts = true;
        return true;
    case 'F':
        settings->context.flash_attn_type = LLAMA_FLASH_ATTN_TYPE_DISABLED;
        return true;
    case 's':
        settings->shifts = true;
        return true;
    case 'y':
        settings->context.rope_scaling_type = LLAMA_ROPE_SCALING_TYPE_YARN;
        settings->context.rope_freq_scale = 0.25F;
        return true;
    case 'v':
        settings->verbose = true;
        return true;
    default:
        return false;
    }
    return end != optarg && *end == '\0';
}

static bool parse(struct settings *settings, int argc, char **argv)
{
    *settings = (struct settings){
        .prompt_length = 64,
        .step_count = 4,
        .expected_splits = 2,
        .layer_count = -1,
        .tolerance = 0.01,
        .context = llama_context_default_params(),
    };
    struct llama_context_params *context = &settings->context;
    context->flash_attn_type = LLAMA_FLASH_ATTN_TYPE_ENABLED;
    context->n_ctx = 0;
    for (int option; (option = getopt(argc, argv, "p:n:e:g:k:c:u:l:r:mFsyv")) != -1;)
        if (!parse_option(settings, option))
            return false;
    settings->model_path = argv[optind];
    context->n_batch = (uint32_t)settings->prompt_length + (uint32_t)settings->step_count;
    if (context->n_ctx < context->n_batch)
        context->n_ctx = context->n_batch;
    cpu_set_t cores;
    if (sched_getaffinity(0, sizeof cores, &cores) == 0)
        context->n_threads = context->n_threads_batch = CPU_COUNT(&cores);
    return optind == argc - 1 && settings->prompt_length > 0 && settings->step_count >= 0 &&
           context->n_batch <= MAX_TOKENS;
}

/* The CPU backend lies beside ggml's library, which need not be beside this program. */
static void load_backends(void)
{
    Dl_info library;
    char *path = dladdr((void *)ggml_backend_load, &library) ? strdup(library.dli_fname) : NULL;
    ggml_backend_load_all_from_path(path ? dirname(path) : NULL);
    free(path);
}

int main(int argc, char **argv)
{
    static struct settings settings;
    llama_log_set(read_log, &settings);
    load_backends();
    if (!parse(&settings, argc, argv)) {
        (void)fprintf(stderr, "%sThere may be %d tokens in all.\n", usage, MAX_TOKENS);
        return 2;
    }
    llama_backend_init();

    size_t vocabulary = 0;
    float *expected = run(&settings, false, &vocabulary);
    float *actual = expected ? run(&settings, true, &vocabulary) : NULL;
    if (!actual)
        (void)fprintf(stderr, "the model failed on the %s\n", expected ? "backend" : "CPU");
    const bool ok = actual && compare(&settings, actual, expected, vocabulary);
    free(expected);
    free(actual);
    return ok ? 0 : 1;
}
