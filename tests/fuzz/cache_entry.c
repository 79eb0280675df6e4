/* However an entry is overwritten or cut, it gives the stored program or nothing. */
#include "fuzz/fuzz.h"
#include "opencl/runtime/disk_cache.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const key[] = {"device", "options", "source"};
    static const unsigned char program[] = "the compiled program";
    if (size < 1)
        return 0;
    REQUIRE_THAT(disk_cache_store(CACHE_DIR, key, 3, program, sizeof program) == CLATCH_OK);
    overwrite(CACHE_DIR "/programs/*", data[0] >> 1, data + 1, size - 1, data[0] & 1);
    unsigned char *loaded;
    size_t bytes;
    if (disk_cache_load(CACHE_DIR, key, 3, &loaded, &bytes))
        REQUIRE_THAT(bytes == sizeof program && memcmp(loaded, program, bytes) == 0);
    free(loaded);
    return 0;
}
