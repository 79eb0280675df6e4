#include "loader/query.h"

#include "base/error.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_TEXT_BYTES = 1 << 20
};

clatch_status query_check(cl_int error, const char *call)
{
    if (error == CL_SUCCESS)
        return CLATCH_OK;
    return FAIL(CLATCH_ERROR_DEVICE, "%s returned %s (%d)", call, clatch_cl_error_name(error),
                error);
}

static clatch_status ask(const clatch_cl_api *api, cl_platform_id platform, cl_device_id device,
                         cl_uint what, size_t size, char *text, size_t *needed)
{
    return device ? query_check(api->clGetDeviceInfo(device, what, size, text, needed),
                                "clGetDeviceInfo")
                  : query_check(api->clGetPlatformInfo(platform, what, size, text, needed),
                                "clGetPlatformInfo");
}

clatch_status query_text(const clatch_cl_api *api, cl_platform_id platform, cl_device_id device,
                         cl_uint what, char **text)
{
    size_t size = 0;
    *text = NULL;
    TRY(ask(api, platform, device, what, 0, NULL, &size));
    if (size > MAX_TEXT_BYTES)
        return FAIL(CLATCH_ERROR_DEVICE, "the driver reports a text of %zu bytes", size);
    char *answer = calloc(size + 1, 1);
    REQUIRE_MEMORY(answer);
    const clatch_status status =
        size ? ask(api, platform, device, what, size, answer, NULL) : CLATCH_OK;
    if (status == CLATCH_OK)
        *text = answer;
    else
        free(answer);
    return status;
}

clatch_status query_devices(const clatch_cl_api *api, cl_platform_id platform,
                            struct device_list *list)
{
    cl_uint room = 0;
    *list = (struct device_list){0};
    const cl_int error = api->clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 0, NULL, &room);
    if (error == CL_DEVICE_NOT_FOUND || (error == CL_SUCCESS && room == 0))
        return CLATCH_OK;
    TRY(query_check(error, "clGetDeviceIDs"));
    if (room > MAX_DEVICES)
        return FAIL(CLATCH_ERROR_DEVICE, "the driver reports %u devices, and the limit is %d", room,
                    MAX_DEVICES);
    TRY(query_check(api->clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, room, list->ids, NULL),
                    "clGetDeviceIDs"));
    while (list->count < room && list->ids[list->count])
        list->count++;
    return CLATCH_OK;
}

uint32_t version_from_text(const char *text)
{
    static const char prefix[] = "OpenCL ";
    if (strncmp(text, prefix, strlen(prefix)) != 0)
        return 0;
    const unsigned char *number = (const unsigned char *)text + strlen(prefix);
    if (!isdigit(number[0]) || number[1] != '.' || !isdigit(number[2]))
        return 0;
    return CLATCH_CL_VERSION(number[0] - '0', number[2] - '0');
}

clatch_status require_version_1_2(const char *text)
{
    if (version_from_text(text) >= CLATCH_CL_VERSION(1, 2))
        return CLATCH_OK;
    return FAIL(CLATCH_ERROR_UNSUPPORTED,
                "its version is \"%s\", and OpenCL 1.2 or later is needed", text);
}
