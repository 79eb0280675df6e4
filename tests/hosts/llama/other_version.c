/* Preloaded, this makes the host report the ggml version in PRETENDED_GGML_VERSION. */
#include <stdlib.h>

__attribute__((visibility("default"))) const char *ggml_version(void);

const char *ggml_version(void)
{
    return getenv("PRETENDED_GGML_VERSION");
}
