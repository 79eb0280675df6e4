#include "opencl/runtime/ptx.h"

#include "base/byte_buffer.h"
#include "base/error.h"
#include "base/numbers.h"

#include <stdlib.h>
#include <string.h>

/* Before this version a tensor map's strides count units of 16 bytes, so the copy engine would
 * read and write far outside the tensors. */
enum {
    LEAST_MAJOR = 8,
    LEAST_MINOR = 5,
};

static clatch_status check_version(const char *ptx)
{
    static const char directive[] = ".version";
    const char *found = strstr(ptx, directive);
    if (!found)
        return FAIL(CLATCH_ERROR_BUILD, "the driver's binary is not PTX");
    char *end;
    const long major = strtol(found + strlen(directive), &end, 10);
    const long minor = *end == '.' ? strtol(end + 1, NULL, 10) : 0;
    if (major < LEAST_MAJOR || (major == LEAST_MAJOR && minor < LEAST_MINOR))
        return FAIL(CLATCH_ERROR_BUILD,
                    "the driver writes PTX %ld.%ld, and %d.%d is needed: update the driver", major,
                    minor, LEAST_MAJOR, LEAST_MINOR);
    return CLATCH_OK;
}

clatch_status ptx_retarget_to_sm90a(const char *ptx, char **retargeted)
{
    static const char *const edits[][2] = {
        {"/*sm90a", ""},
        {"sm90a*/", ""},
        {".target sm_90", ".target sm_90a"},
        {".reqntid", ".minnctapersm 1\n.reqntid"},
    };
    TRY(check_version(ptx));
    struct byte_buffer edited = {0};
    while (*ptx) {
        size_t i = 0;
        while (i < COUNT_OF(edits) && strncmp(ptx, edits[i][0], strlen(edits[i][0])) != 0)
            i++;
        if (i == COUNT_OF(edits)) {
            bytes_add_one(&edited, *ptx++);
        } else {
            bytes_add(&edited, edits[i][1], strlen(edits[i][1]));
            ptx += strlen(edits[i][0]);
        }
    }
    char *text = bytes_finish(&edited);
    REQUIRE_MEMORY(text);
    *retargeted = text;
    return CLATCH_OK;
}
