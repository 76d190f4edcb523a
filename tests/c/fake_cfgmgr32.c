/* A configuration manager, since Wine's lists no devices. Device N, from 1 up, is the registry key
 * HKLM\SOFTWARE\Devices\N, which is also its driver's key. Its values say the rest: Class, and the
 * DWORDs Parent, Status, Problem and Absent. The header checks each function's type.
 */
#define _CFGMGR32_
#include <windows.h>
#include <cfgmgr32.h>
#include <stdio.h>

static const WCHAR *key_of(DEVINST device) {
    static WCHAR key[64];
    swprintf(key, 64, L"SOFTWARE\\Devices\\%lu", device);
    return key;
}

static DWORD number(DEVINST device, const WCHAR *name) {
    DWORD value = 0;
    RegGetValueW(HKEY_LOCAL_MACHINE, key_of(device), name, RRF_RT_DWORD, NULL, &value, &(DWORD){sizeof value});
    return value;
}

static ULONG list(const WCHAR *filter, ULONG flags, WCHAR ids[999]) {
    WCHAR class[64];
    ULONG length = 0;
    for (DEVINST device = 1;; device++) {
        if (RegGetValueW(HKEY_LOCAL_MACHINE, key_of(device), L"Class", RRF_RT_REG_SZ, NULL, class, &(DWORD){sizeof class})) break;
        if (flags & CM_GETIDLIST_FILTER_CLASS && _wcsicmp(class, filter)) continue;
        if (flags & CM_GETIDLIST_FILTER_PRESENT && number(device, L"Absent")) continue;
        length += swprintf(ids + length, 20, L"PCI\\%lu", device) + 1;
    }
    ids[length] = 0;
    return length + 1;
}

/* The first answer is too small, as when a device arrives just after it. */
CONFIGRET WINAPI CM_Get_Device_ID_List_SizeW(ULONG *length, const WCHAR *filter, ULONG flags) {
    static int calls;
    *length = calls++ ? list(filter, flags, (WCHAR[999]){0}) : 1;
    return CR_SUCCESS;
}

CONFIGRET WINAPI CM_Get_Device_ID_ListW(const WCHAR *filter, WCHAR *room, ULONG length, ULONG flags) {
    WCHAR ids[999];
    ULONG needed = list(filter, flags, ids);
    if (needed > length) return CR_BUFFER_SMALL;
    memcpy(room, ids, needed * sizeof *ids);
    return CR_SUCCESS;
}

CONFIGRET WINAPI CM_Locate_DevNodeW(DEVINST *device, WCHAR *id, ULONG flags) {
    return swscanf(id, L"PCI\\%lu", device) == 1 ? CR_SUCCESS : CR_NO_SUCH_DEVNODE;
}

CONFIGRET WINAPI CM_Get_Parent(DEVINST *parent, DEVINST device, ULONG flags) {
    return (*parent = number(device, L"Parent")) ? CR_SUCCESS : CR_NO_SUCH_DEVNODE;
}

CONFIGRET WINAPI CM_Get_DevNode_Status(ULONG *status, ULONG *problem, DEVINST device, ULONG flags) {
    *status = number(device, L"Status"), *problem = number(device, L"Problem");
    return CR_SUCCESS;
}

CONFIGRET WINAPI CM_Open_DevNode_Key(DEVINST device, REGSAM access, ULONG profile, REGDISPOSITION how, HKEY *key, ULONG flags) {
    if (flags != CM_REGISTRY_SOFTWARE || how != RegDisposition_OpenExisting) return CR_NO_SUCH_REGISTRY_KEY;
    return RegOpenKeyExW(HKEY_LOCAL_MACHINE, key_of(device), 0, access, key) ? CR_NO_SUCH_REGISTRY_KEY : CR_SUCCESS;
}
