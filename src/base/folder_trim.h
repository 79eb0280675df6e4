#pragma once

#include "base/os/private_files.h"

/* Of the files that may go, deletes those that were used longest ago, until the rest take at most
 * so many bytes on the disk. */
void private_folder_trim(const struct private_folder *folder, bool (*may_go)(const char *name),
                         int64_t most_bytes);
