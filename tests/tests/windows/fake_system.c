/* What Wine lacks of Windows: the graphics kernel, DXGI's adapters, app packages, integrity levels
 * and Arm machines. It is part of the fake cfgmgr32.dll, which the loader and the command import.
 * When it starts it redirects their imports of the system's functions to itself.
 *
 * FAKE_ADAPTERS   The kernel's adapters, split at `;`. Each is the type of its value (`s` for a
 *                 string, `m` for a list of them) and the host's path, or else `-`. The host's `H:`
 *                 is this machine's `Z:`.
 * FAKE_DXGI       A digit for each adapter that DXGI lists, in its order. Unset, DXGI fails.
 * FAKE_PACKAGES   The folders of the compatibility pack's packages, split at `;`.
 * FAKE_INTEGRITY  The integrity level. With this set, Wine is hidden.
 * FAKE_WOW        Set for a 32-bit program on 64-bit Windows.
 * FAKE_ARM        Set for an Arm machine, where FILE.x64 is what an x64 program sees of FILE.
 *
 * It says when DXGI is loaded, and at exit if a handle or an object was not given back.
 */
#define CINTERFACE
#include "fake_cfgmgr32.c"
#include <initguid.h>
#include <dxgi.h>
#include <stddef.h>
#include <stdlib.h>

static int held;

__attribute__((destructor)) static void report_leaks(void) {
    if (held) printf("%d leaked\n", held), fflush(stdout);
}

/* Item `index` of a variable's list. It is good until the next call. */
static const WCHAR *item(const WCHAR *variable, int index) {
    static WCHAR text[9999];
    const WCHAR *rest = _wgetenv(variable);
    for (; rest && index; index--) rest = wcschr(rest, ';') ? wcschr(rest, ';') + 1 : NULL;
    if (!rest) return NULL;
    wcscpy(text, rest)[wcscspn(rest, L";")] = 0;
    return text;
}

/* The graphics kernel. MinGW has no d3dkmthk.h. */

enum { INVALID_PARAMETER = 0xC000000D, TYPE_MISMATCH = 0xC0000024, NAME_NOT_FOUND = 0xC0000034 };
enum { MOST_ADAPTERS = 16, FIRST_HANDLE = 0x40000000 };
struct adapters { ULONG count; struct { UINT handle; LUID luid; ULONG sources; BOOL precise; } *items; };
struct request { UINT handle; int type; void *data; UINT size; };
struct registry_query {
    int key; UINT flags; WCHAR name[MAX_PATH]; ULONG type, physical_adapter, size; int status;
    union { UINT64 number; WCHAR text[1]; };
};

static LUID luid_of(int adapter) { return (LUID){.LowPart = 7 + adapter / 2, .HighPart = adapter % 2}; }

static LONG WINAPI enum_adapters(struct adapters *list) {
    if (!list->items) return list->count = MOST_ADAPTERS, 0;
    if (list->count != MOST_ADAPTERS) return INVALID_PARAMETER;
    for (list->count = 0; item(L"FAKE_ADAPTERS", list->count); list->count++, held++) {
        list->items[list->count].handle = FIRST_HANDLE + list->count;
        list->items[list->count].luid = luid_of(list->count);
    }
    return 0;
}

static LONG WINAPI close_adapter(const UINT *handle) { return held -= *handle >= FIRST_HANDLE, 0; }

static LONG WINAPI query_adapter(struct request *request) {
    struct registry_query *query = request->data;
    const WCHAR *value = item(L"FAKE_ADAPTERS", request->handle - FIRST_HANDLE);
    if (!value || request->type != 48 || request->size < sizeof *query || query->key != 1) return INVALID_PARAMETER;
    const WCHAR *name = getenv("FAKE_WOW") ? L"OpenCLDriverNameWow" : L"OpenCLDriverName";
    if (*value == '-' || wcscmp(query->name, name)) return NAME_NOT_FOUND;
    if (query->type != (*value == 's' ? REG_SZ : REG_MULTI_SZ)) return TYPE_MISMATCH;
    size_t length = wcslen(value + 1);
    query->size = (length + 1 + (*value == 'm')) * sizeof(WCHAR);
    query->status = query->size > request->size - offsetof(struct registry_query, text);
    if (query->status) return 0;
    WCHAR *text = memcpy(memset((char *)query + offsetof(struct registry_query, text), 0, query->size), value + 1, length * sizeof(WCHAR));
    if (query->flags & 1 && *text == 'H') *text = 'Z';
    return 0;
}

/* DXGI. Its header gives each method its place and its type. */

static IDXGIAdapter dxgi_adapters[10];
static ULONG WINAPI release_adapter(IDXGIAdapter *self) { return held--, 0; }
static ULONG WINAPI release_factory(IDXGIFactory *self) { return held--, 0; }

static HRESULT WINAPI describe(IDXGIAdapter *self, DXGI_ADAPTER_DESC *about) {
    *about = (DXGI_ADAPTER_DESC){.AdapterLuid = luid_of(self - dxgi_adapters)};
    return S_OK;
}

static HRESULT WINAPI adapter_at(IDXGIFactory *self, UINT index, IDXGIAdapter **adapter) {
    static IDXGIAdapterVtbl methods = {.Release = release_adapter, .GetDesc = describe};
    if (index >= strlen(getenv("FAKE_DXGI"))) return DXGI_ERROR_NOT_FOUND;
    *adapter = &dxgi_adapters[getenv("FAKE_DXGI")[index] - '0'];
    (*adapter)->lpVtbl = &methods;
    return held++, S_OK;
}

static HRESULT WINAPI create_factory(REFIID wanted, void **object) {
    static IDXGIFactoryVtbl methods = {.Release = release_factory, .EnumAdapters = adapter_at};
    static IDXGIFactory factory = {&methods};
    if (!getenv("FAKE_DXGI") || !IsEqualGUID(wanted, &IID_IDXGIFactory)) return DXGI_ERROR_INVALID_CALL;
    *object = &factory;
    return held++, S_OK;
}

/* App packages. The full name of each is one digit. */

static LONG WINAPI packages_by_family(const WCHAR *family, UINT32 *count, WCHAR **names, UINT32 *length, WCHAR *text) {
    UINT32 found = 0;
    while (!wcscmp(family, L"Microsoft.D3DMappingLayers_8wekyb3d8bbwe") && item(L"FAKE_PACKAGES", found)) found++;
    BOOL fits = *count >= found && *length >= 2 * found;
    *count = found, *length = 2 * found;
    for (UINT32 i = 0; fits && i < found; i++) names[i] = wcscpy(text + 2 * i, (WCHAR[]){'0' + i, 0});
    return fits ? ERROR_SUCCESS : ERROR_INSUFFICIENT_BUFFER;
}

static LONG WINAPI package_path(const WCHAR *name, UINT32 *length, WCHAR *path) {
    const WCHAR *folder = item(L"FAKE_PACKAGES", *name - '0');
    BOOL fits = *length > wcslen(folder);
    *length = wcslen(folder) + 1;
    return fits ? wcscpy(path, folder), ERROR_SUCCESS : ERROR_INSUFFICIENT_BUFFER;
}

/* The process and the machine. */

static BOOL WINAPI token_information(HANDLE token, TOKEN_INFORMATION_CLASS kind, void *answer, DWORD room, DWORD *size) {
    BOOL result = GetTokenInformation(token, kind, answer, room, size);
    if (result && kind == TokenIntegrityLevel && getenv("FAKE_INTEGRITY"))
        *GetSidSubAuthority(((TOKEN_MANDATORY_LABEL *)answer)->Label.Sid, 0) = strtoul(getenv("FAKE_INTEGRITY"), NULL, 0);
    return result;
}

static BOOL WINAPI is_wow(HANDLE process, BOOL *answer) { return *answer = !!getenv("FAKE_WOW"), TRUE; }

static BOOL WINAPI machine_of(HANDLE process, USHORT *own, USHORT *machine) {
    *own = IMAGE_FILE_MACHINE_UNKNOWN;
    *machine = getenv("FAKE_ARM") ? IMAGE_FILE_MACHINE_ARM64 : IMAGE_FILE_MACHINE_AMD64;
    return TRUE;
}

static HMODULE WINAPI load_library(const WCHAR *path, HANDLE file, DWORD flags) {
    WCHAR view[9999];
    wcscat(wcscpy(view, path), L".x64");
    if (getenv("FAKE_ARM") && GetFileAttributesW(view) != INVALID_FILE_ATTRIBUTES) path = view;
    if (!wcsstr(path, L"\\dxgi.dll")) return LoadLibraryExW(path, file, flags);
    printf("DXGI is loaded\n"), fflush(stdout);
    return LoadLibraryW(L"cfgmgr32.dll");
}

static FARPROC WINAPI function_named(HMODULE module, const char *name) {
    const struct { const char *module, *name; void *function; } own[] = {
        {"cfgmgr32.dll", "CreateDXGIFactory", create_factory},
        {"gdi32.dll", "D3DKMTCloseAdapter", close_adapter},
        {"gdi32.dll", "D3DKMTEnumAdapters2", enum_adapters},
        {"gdi32.dll", "D3DKMTQueryAdapterInfo", query_adapter},
        {"kernel32.dll", "GetPackagePathByFullName", package_path},
        {"kernel32.dll", "GetPackagesByPackageFamily", packages_by_family},
        {"kernel32.dll", "IsWow64Process2", machine_of},
        {getenv("FAKE_INTEGRITY") ? "ntdll.dll" : "none.dll", "wine_get_version", NULL},
    };
    for (int i = 0; i < ARRAYSIZE(own) && !IS_INTRESOURCE(name); i++)
        if (!strcmp(name, own[i].name) && module == GetModuleHandleA(own[i].module)) return own[i].function;
    return GetProcAddress(module, name);
}

static void redirect(const char *module, const char *name, void *function) {
    char *base = (char *)GetModuleHandleA(module);
    if (!base) return;
    IMAGE_NT_HEADERS *headers = (void *)(base + ((IMAGE_DOS_HEADER *)base)->e_lfanew);
    IMAGE_IMPORT_DESCRIPTOR *dll = (void *)(base + headers->OptionalHeader.DataDirectory[IMAGE_DIRECTORY_ENTRY_IMPORT].VirtualAddress);
    for (; dll->Name; dll++) {
        void **slot = (void *)(base + dll->FirstThunk);
        for (ULONG_PTR *import = (void *)(base + dll->OriginalFirstThunk); *import; import++, slot++) {
            if (IMAGE_SNAP_BY_ORDINAL(*import) || strcmp((char *)((IMAGE_IMPORT_BY_NAME *)(base + *import))->Name, name)) continue;
            if (!VirtualProtect(slot, sizeof *slot, PAGE_READWRITE, &(DWORD){0})) abort();
            *slot = function;
        }
    }
}

__attribute__((constructor)) static void take_over(void) {
    for (const char **module = (const char *[]){"OpenCL.dll", "clmux.exe", NULL}; *module; module++) {
        redirect(*module, "GetProcAddress", function_named);
        redirect(*module, "GetTokenInformation", token_information);
        redirect(*module, "IsWow64Process", is_wow);
        redirect(*module, "LoadLibraryExW", load_library);
    }
}
