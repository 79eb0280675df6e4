#include "base/os/windows/trust.h"

#include <aclapi.h>

union user {
    TOKEN_USER token;
    BYTE room[sizeof(TOKEN_USER) + SECURITY_MAX_SID_SIZE];
};

/* NULL on failure. */
static PSID find_user(union user *user)
{
    HANDLE token;
    if (!OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &token))
        return NULL;
    const bool found = GetTokenInformation(token, TokenUser, user, sizeof *user, &(DWORD){0});
    CloseHandle(token);
    return found ? user->token.User.Sid : NULL;
}

bool private_access_init(struct private_access *access)
{
    union user room;
    PSID user = find_user(&room);
    SECURITY_DESCRIPTOR *descriptor = &access->descriptor;
    access->attributes = (SECURITY_ATTRIBUTES){sizeof access->attributes, descriptor, FALSE};
    return user && InitializeAcl(&access->list, sizeof access->room, ACL_REVISION) &&
           AddAccessAllowedAceEx(&access->list, ACL_REVISION,
                                 OBJECT_INHERIT_ACE | CONTAINER_INHERIT_ACE, FILE_ALL_ACCESS,
                                 user) &&
           InitializeSecurityDescriptor(descriptor, SECURITY_DESCRIPTOR_REVISION) &&
           SetSecurityDescriptorDacl(descriptor, TRUE, &access->list, FALSE) &&
           SetSecurityDescriptorControl(descriptor, SE_DACL_PROTECTED, SE_DACL_PROTECTED);
}

/* Administrators can change anything anyway, and own what an elevated program makes. */
static bool is_trusted(PSID who, PSID user)
{
    return EqualSid(who, user) || IsWellKnownSid(who, WinBuiltinAdministratorsSid) ||
           IsWellKnownSid(who, WinLocalSystemSid) || IsWellKnownSid(who, WinCreatorOwnerRightsSid);
}

static bool lets_others_write(ACCESS_ALLOWED_ACE *entry, PSID user)
{
    const ACCESS_MASK changes = FILE_WRITE_DATA | FILE_APPEND_DATA | FILE_DELETE_CHILD | WRITE_DAC |
                                WRITE_OWNER | GENERIC_WRITE | GENERIC_ALL;
    const BYTE type = entry->Header.AceType;
    return (type == ACCESS_ALLOWED_ACE_TYPE || type == ACCESS_ALLOWED_CALLBACK_ACE_TYPE) &&
           !(entry->Header.AceFlags & INHERIT_ONLY_ACE) && (entry->Mask & changes) &&
           !is_trusted(&entry->SidStart, user);
}

/* No list at all, as on FAT, lets everyone write. */
bool handle_is_private(HANDLE handle)
{
    union user room;
    PSID user = find_user(&room), owner;
    ACL *list;
    PSECURITY_DESCRIPTOR descriptor;
    if (!user || GetSecurityInfo(handle, SE_FILE_OBJECT,
                                 OWNER_SECURITY_INFORMATION | DACL_SECURITY_INFORMATION, &owner,
                                 NULL, &list, NULL, &descriptor) != ERROR_SUCCESS)
        return false;
    bool is_private = owner && list && is_trusted(owner, user);
    for (DWORD i = 0; is_private && i < list->AceCount; i++) {
        void *entry;
        is_private = GetAce(list, i, &entry) && !lets_others_write(entry, user);
    }
    LocalFree(descriptor);
    return is_private;
}
