#include "fake/machine.h"

#include "base/numbers.h"
#include "fake/scratch.h"
#include "support/suite.h"

#include <check.h>
#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static struct redirection {
    const char *name;
    const char *path;
} redirections[16];
static size_t redirection_count;

CLATCH_API void *dlopen(const char *file, int mode)
{
    void *(*real_dlopen)(const char *, int) =
        (void *(*)(const char *, int))dlsym(RTLD_NEXT, "dlopen");
    for (size_t i = redirection_count; file && i-- > 0;) {
        if (strcmp(basename(file), redirections[i].name) != 0)
            continue;
        /* The suffix makes the real dlopen fail, with the message that it would have given. */
        const char *path = redirections[i].path;
        return real_dlopen(path ? path : scratch_format("%s.absent", file), mode);
    }
    return real_dlopen(file, mode);
}

void machine_redirect(const char *name, const char *path)
{
    ck_assert_uint_lt(redirection_count, COUNT_OF(redirections));
    redirections[redirection_count++] = (struct redirection){name, path};
}

void machine_setup(void)
{
    scratch_create();
    ck_assert_int_eq(mkdir(scratch_path("vendors"), S_IRWXU), 0);
    setenv("OPENCL_VENDOR_PATH", scratch_path("vendors"), 1);
    setenv("CLATCH_CACHE_DIR", scratch_path("cache"), 1);
    unsetenv("OCL_ICD_VENDORS");
    unsetenv("OCL_ICD_FILENAMES");
    unsetenv("CLATCH_OPENCL_LIBRARY");
    machine_redirect("libnvidia-opencl.so.1", NULL);
    machine_redirect("libamdocl64.so", NULL);
    machine_redirect("libigdrcl.so", NULL);
}

void machine_remove_system_loader(void)
{
    machine_redirect(SYSTEM_LOADER, NULL);
    machine_redirect("libOpenCL.so", NULL);
}

const char *machine_add_driver(const struct fake_driver *description)
{
    static int copies;
    size_t size;
    const char *path = scratch_path(scratch_format("driver-%d.so", copies++));
    const char *bytes = scratch_read(TEST_LIBRARY_DIR "/fake-driver.so", &size);
    scratch_write(path, bytes, size);
    void *library = dlopen(path, RTLD_NOW);
    ck_assert_msg(library, "%s", dlerror());
    ((__typeof__(&fake_driver_configure))dlsym(library, "fake_driver_configure"))(description);
    return path;
}

const char *machine_register(const char *name, const char *contents)
{
    const char *path = scratch_path(scratch_format("vendors/%s.icd", name));
    scratch_write(path, contents, strlen(contents));
    return path;
}

static int has_in_path(struct dl_phdr_info *library, size_t size, void *part)
{
    (void)size;
    return strstr(library->dlpi_name, part) != NULL;
}

bool machine_has_loaded(const char *part_of_path)
{
    return dl_iterate_phdr(has_in_path, (void *)part_of_path);
}

/* Other ICD loaders ignore OPENCL_VENDOR_PATH, and would add the machine's real drivers. */
static bool is_system_loader_ocl_icd(void)
{
    enum {
        LOADER_VENDOR = 4
    };
    typedef cl_int (*get_info_fn)(cl_uint, size_t, void *, size_t *);
    char vendor[64] = "";
    void *library = dlopen(SYSTEM_LOADER, RTLD_LAZY);
    void *(*find)(const char *) =
        library ? (void *(*)(const char *))dlsym(library, "clGetExtensionFunctionAddress") : NULL;
    const get_info_fn get_info = find ? (get_info_fn)find("clGetICDLoaderInfoOCLICD") : NULL;
    return get_info && get_info(LOADER_VENDOR, sizeof vendor, vendor, NULL) == CL_SUCCESS &&
           strstr(vendor, "OCL Icd");
}

void machine_require_ocl_icd(void)
{
    /* An ICD loader reads its drivers only once, so this process must not be the one to ask. */
    int status = -1;
    const pid_t child = fork();
    if (child == 0)
        _exit(!is_system_loader_ocl_icd());
    if (waitpid(child, &status, 0) != child || status != 0)
        skip_or_fail(SYSTEM_LOADER " is missing or is not ocl-icd (Debian: ocl-icd-libopencl1)");
}
