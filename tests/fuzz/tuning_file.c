/* Any text gives entries within the limits, and an update loses none of them. */
#include "opencl/runtime/tuning_file.h"

#include "fuzz/fuzz.h"

#include <stdbool.h>
#include <string.h>

static size_t count_entries(void)
{
    struct tuning_entry *entries;
    size_t count;
    tuning_file_read(CACHE_DIR, "device", &entries, &count);
    for (size_t i = 0; i < count; i++)
        REQUIRE_THAT(entries[i].value_count >= 1 && entries[i].value_count <= TUNING_MAX_VALUES &&
                     entries[i].problem[0] && memchr(entries[i].problem, 0, TUNING_PROBLEM_BYTES));
    free(entries);
    return count;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct tuning_entry added = {"map", {64}, 1};
    static bool has_file;
    if (!has_file)
        has_file = tuning_file_update(CACHE_DIR, "device", &added) == CLATCH_OK;
    overwrite(CACHE_DIR "/tuning/*.txt", 0, data, size, true);
    const size_t count = count_entries();
    /* An update waits for the disk, so only some inputs get one. */
    if (size % 8 == 0 && tuning_file_update(CACHE_DIR, "device", &added) == CLATCH_OK)
        REQUIRE_THAT(count_entries() - count <= 1);
    return 0;
}
