/* Who may write to a file. */
#pragma once

#include <stdbool.h>
#include <windows.h>

/* `attributes` points into the rest, and makes a file or folder for this user alone. */
struct private_access {
    SECURITY_ATTRIBUTES attributes;
    SECURITY_DESCRIPTOR descriptor;
    union {
        ACL list;
        DWORD room[32];
    };
};

bool private_access_init(struct private_access *access);

/* Whether only this user, administrators and the system can change it. Takes READ_CONTROL. */
bool handle_is_private(HANDLE handle);
