/* However an entry is overwritten or cut, no driver becomes harmless that was not. */
#include "loader/probe/verdicts.h"

#include "fuzz/fuzz.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct candidate good = {.name = "good.so"}, bad = {.name = "bad.so"};
    const clatch_loader loader = {.candidates = {(void *[]){&good, &bad}, 2}};
    if (size < 1)
        return 0;
    verdicts_remember(&loader, CACHE_DIR, "+?", "good.so\0libc.so\0");
    overwrite(CACHE_DIR "/drivers/*", data[0] >> 3, data + 1, size - 1, data[0] & 1);
    char marks[] = "??";
    verdicts_recall(&loader, CACHE_DIR, marks);
    REQUIRE_THAT(strcmp(marks, "+?") == 0 || strcmp(marks, "??") == 0);
    return 0;
}
