#include "core/context/division_handler.h"

#include "base/libraries.h"
#include "base/os/threads.h"
#include "core/context/device.h"

static struct mutex lock;
static struct sigaction of_host, of_driver;
static bool is_set_aside, is_needed;

static struct sigaction current_action(void)
{
    struct sigaction action = {0};
    sigaction(SIGFPE, NULL, &action);
    return action;
}

struct before_drivers division_handler_note(void)
{
    return (struct before_drivers){current_action(), loaded_library_count()};
}

void division_handler_set_aside(const struct before_drivers *before)
{
    const struct sigaction action = current_action();
    if (action.sa_handler == before->action.sa_handler ||
        !is_handled_by_later_library(&action, before->library_count))
        return;
    mutex_lock(&lock);
    if (!is_needed) {
        of_host = before->action;
        of_driver = action;
        is_set_aside = sigaction(SIGFPE, &of_host, NULL) == 0;
    }
    mutex_unlock(&lock);
}

void division_handler_resume(const clatch_device *device)
{
    if (!device->is_opencl || device->info->type != CLATCH_DEVICE_CPU)
        return;
    mutex_lock(&lock);
    if (is_set_aside && current_action().sa_handler == of_host.sa_handler)
        sigaction(SIGFPE, &of_driver, NULL);
    is_set_aside = false;
    is_needed = true;
    mutex_unlock(&lock);
}
