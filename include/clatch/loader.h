/* Finds the machine's OpenCL drivers and gives each platform a typed table of functions, with
 * nothing to link against. This is libclatch-loader, which needs no other part of Clatch. */
#ifndef CLATCH_LOADER_H
#define CLATCH_LOADER_H

#ifndef CL_TARGET_OPENCL_VERSION
#define CL_TARGET_OPENCL_VERSION 300
#endif
#include <CL/cl_icd.h>

#include <clatch/cl_entry_points.h>
#include <clatch/status.h>

/* Entry points that come together. A group is present when the platform has the version or the
 * extension that defines it, and the driver has all of its functions. A device may still lack the
 * feature, as OpenCL 3.0 allows: ask clGetDeviceInfo. */
typedef enum clatch_cl_group {
    /* OpenCL 1.2. Every table has the first group. */
    CLATCH_CL_GROUP_REQUIRED = 1 << 0,
    CLATCH_CL_GROUP_IMAGES = 1 << 1,
    CLATCH_CL_GROUP_SUB_DEVICES = 1 << 2,
    CLATCH_CL_GROUP_LINKER = 1 << 3,
    CLATCH_CL_GROUP_MIGRATION = 1 << 4,
    CLATCH_CL_GROUP_TASKS = 1 << 5,
    /* OpenCL 2.0. */
    CLATCH_CL_GROUP_2_0 = 1 << 6,
    CLATCH_CL_GROUP_SVM = 1 << 7,
    CLATCH_CL_GROUP_PIPES = 1 << 8,
    /* OpenCL 2.1. */
    CLATCH_CL_GROUP_2_1 = 1 << 9,
    CLATCH_CL_GROUP_IL = 1 << 10,
    CLATCH_CL_GROUP_SUB_GROUPS = 1 << 11,
    /* OpenCL 2.2 and 3.0. */
    CLATCH_CL_GROUP_2_2 = 1 << 12,
    CLATCH_CL_GROUP_3_0 = 1 << 13,
    /* cl_khr_il_program, cl_khr_subgroups and cl_intel_unified_shared_memory. */
    CLATCH_CL_GROUP_KHR_IL = 1 << 14,
    CLATCH_CL_GROUP_KHR_SUB_GROUPS = 1 << 15,
    CLATCH_CL_GROUP_INTEL_USM = 1 << 16,
} clatch_cl_group;

/* Versions as clatch_cl_api holds them: 120 for OpenCL 1.2. */
#define CLATCH_CL_VERSION(major, minor) (100 * (major) + 10 * (minor))

/* The names of the Khronos typedefs differ between releases. The dispatch table's members stay. */
#define CLATCH_CL_TYPE_OF(name) __typeof__(((cl_icd_dispatch *)0)->name)
/* NOLINTNEXTLINE(bugprone-macro-parentheses): C++ would read them as a call. */
#define CLATCH_CL_CORE_MEMBER(name, group) CLATCH_CL_TYPE_OF(name) name;
#define CLATCH_CL_EXTENSION_MEMBER(name, group, type) type name;

/* One platform's functions, as in api->clCreateBuffer(...). Those of an absent group are NULL. */
typedef struct clatch_cl_api {
    size_t size;
    /* The platform's version, to compare with CLATCH_CL_VERSION. */
    uint32_t version;
    /* The clatch_cl_group bits that are present. */
    uint32_t groups;
    /* The groups that the platform claims, whether or not the driver has their functions. */
    uint32_t claimed_groups;
    CLATCH_CL_ENTRY_POINTS(CLATCH_CL_CORE_MEMBER, CLATCH_CL_EXTENSION_MEMBER)
} clatch_cl_api;

#undef CLATCH_CL_CORE_MEMBER
#undef CLATCH_CL_EXTENSION_MEMBER

/* Returns the address of a core entry point, or NULL. */
typedef void *(*clatch_cl_resolver)(void *user_data, const char *name);

/* Fills a table of `size` bytes, which is sizeof(clatch_cl_api), for a platform that the caller
 * found. `resolve` is never asked for a function that is later than the platform's version. A NULL
 * `resolve` reads the platform's ICD dispatch table. Fails with CLATCH_ERROR_UNSUPPORTED if the
 * platform is older than OpenCL 1.2 or lacks a required function. */
CLATCH_API clatch_status clatch_cl_api_load(cl_platform_id platform, clatch_cl_resolver resolve,
                                            void *user_data, clatch_cl_api *api, size_t size);

/* Succeeds if the table has that function. If not, it fails with CLATCH_ERROR_UNSUPPORTED, and the
 * message says which version or extension would provide it. */
CLATCH_API clatch_status clatch_cl_api_require(const clatch_cl_api *api, const char *name);

/* Such as "CL_OUT_OF_RESOURCES", or "an unknown error". */
CLATCH_API const char *clatch_cl_error_name(cl_int error);

/* The result of one search. It never changes, and owns everything that it returns. */
typedef struct clatch_loader clatch_loader;

/* Where and how to search. */
typedef struct clatch_loader_options {
    size_t size;
    /* The only library to try: an ICD loader, or a driver. If it is NULL or blank, the value of
     * CLATCH_OPENCL_LIBRARY is taken. Without that too, the loader searches. */
    const char *library;
    /* Where to remember harmless drivers. NULL or blank takes CLATCH_CACHE_DIR or its default. */
    const char *cache_dir;
    /* The time that a helper process gets to try the drivers, or a negative number to open them
     * untried. 0 takes CLATCH_PROBE and CLATCH_PROBE_SECONDS, and the default is 10. */
    int64_t probe_seconds;
} clatch_loader_options;

#define CLATCH_LOADER_OPTIONS_INIT                   \
    {                                                \
        sizeof(clatch_loader_options), NULL, NULL, 0 \
    }

/* A usable platform: OpenCL 1.2 or later, with at least one usable device. */
typedef struct clatch_cl_platform {
    size_t size;
    cl_platform_id id;
    const char *name;
    const char *version;
    const clatch_cl_api *api;
    /* The devices that are available, have a compiler, and are OpenCL 1.2 or later. */
    size_t device_count;
    const cl_device_id *devices;
    /* The library through which the platform was found. */
    const char *library;
    /* Whether helper processes may open it; see `probe_seconds`. */
    int32_t allows_helpers;
} clatch_cl_platform;

/* Searches for drivers. Finding none is no failure: see clatch_loader_reason. */
CLATCH_API clatch_status clatch_loader_create(const clatch_loader_options *options,
                                              clatch_loader **loader);

/* Drivers stay loaded, so OpenCL objects and copies of tables stay valid. */
CLATCH_API void clatch_loader_release(clatch_loader *loader);

/* The usable platforms, in the order that they were found. */
CLATCH_API size_t clatch_loader_platform_count(const clatch_loader *loader);
CLATCH_API const clatch_cl_platform *clatch_loader_platform(const clatch_loader *loader,
                                                            size_t index);

/* What the search tried, in order. */
CLATCH_API size_t clatch_loader_search_step_count(const clatch_loader *loader);
CLATCH_API const clatch_search_step *clatch_loader_search_step(const clatch_loader *loader,
                                                               size_t index);

/* Why there is no usable device and what to do about it, or NULL if there is one. */
CLATCH_API const char *clatch_loader_reason(const clatch_loader *loader);

/* The cause of this thread's last failure in this library. */
CLATCH_API const char *clatch_loader_last_error(void);

#endif
