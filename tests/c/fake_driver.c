/* A driver that computes nothing, configured with -D.
 *
 * Shape:   ICD 1 by default; or ICD2, ANGLE (a table library in ANGLE's exact shape), PLAIN, or
 *          EMBEDDED (no exports: include this file and register `table`). With INTERPOSABLE the
 *          table points at exports, which a loader's may displace.
 * Content: NAME, VERSION, SUFFIX, EXTENSIONS, PLATFORMS, and DEVICES, a letter for each:
 *          g(pu), c(pu), a(ccelerator), u (custom), b(oth CPU and GPU).
 * Cost:    with IDLE, the functions that are not written out below just return.
 * Faults:  C statements. ON_LOAD runs in the constructor once all is set up, and the other hooks
 *          at the start of the function that they are named for.
 */
#include "fake.h"

#ifndef NAME
#define NAME "fake"
#endif
#ifndef VERSION
#define VERSION "OpenCL 3.0 fake"
#endif
#ifndef SUFFIX
#define SUFFIX "FAKE"
#endif
#ifndef EXTENSIONS
#define EXTENSIONS "cl_khr_icd"
#endif
#ifndef PLATFORMS
#define PLATFORMS 1
#endif
#ifndef DEVICES
#define DEVICES "c"
#endif
#ifndef ON_LOAD
#define ON_LOAD
#endif
#ifndef ON_LIST_PLATFORMS
#define ON_LIST_PLATFORMS
#endif
#ifndef ON_LIST_DEVICES
#define ON_LIST_DEVICES
#endif
#ifndef ON_CONTEXT
#define ON_CONTEXT
#endif
#ifndef ON_EXTENSION
#define ON_EXTENSION
#endif
#ifndef ON_ICD2_FUNCTION
#define ON_ICD2_FUNCTION
#endif
#ifndef ON_ICD2_DATA
#define ON_ICD2_DATA
#endif

#define TAG ((void *)(sizeof(void *) == 8 ? (uintptr_t)0x4F50454E434C3331 : 0x434C3331))
#define IS(text) (strcmp(name, text) == 0)
#define DEVICE_COUNT (sizeof DEVICES - 1)

struct object {
    void **table;
    void *second_word;
    struct platform *platform;
    cl_device_type type;
    char name[64];
};

static struct platform {
    struct object self, context, devices[DEVICE_COUNT + 1];
    /* What the last context was made with. */
    cl_device_id members[DEVICE_COUNT + 1];
    size_t member_count;
} platforms[PLATFORMS + 1];

/* What each function does, and the table that objects point at. */
static void *behaviour[SLOTS], *functions[SLOTS];
static struct record record;
#ifdef ANGLE
EXPORT void *gCLIcdDispatchTable[SLOTS - 1];
#define table gCLIcdDispatchTable
#else
static void *table[SLOTS];
#endif

#ifdef IDLE
#define NOTE(index, names)
#else
#define NOTE(index, names)                                             \
    if (record.echo) {                                                 \
        uint64_t given[LENGTH(record.arguments)] = {UNPACK names};     \
        memcpy(record.arguments, given, sizeof given);                 \
        record.slot = index;                                           \
        return ECHO(index);                                            \
    }
#endif

#if defined PLAIN || defined INTERPOSABLE
#define DECLARE(name, type, parameters) EXPORT type CL_API_CALL slot_##name parameters __asm__(#name);
#else
#define DECLARE(name, type, parameters) static type CL_API_CALL slot_##name parameters;
#endif

#ifdef IDLE
#define BEHAVE(index, name, names)
#else
#define BEHAVE(index, name, names) \
    if (behaviour[index]) return ((__typeof__(&slot_##name))behaviour[index])names;
#endif

#define SLOT(index, name, linkage, route, invalid, result, errcode, parameters, arguments, names) \
    DECLARE(name, type_##result, parameters)                                                      \
    type_##result CL_API_CALL slot_##name parameters {                                            \
        NOTE(index, names) BEHAVE(index, name, names) return 0;                                   \
    }
#include "generated/slots.h"
#undef SLOT

static const char *const slot_names[] = {
#define SLOT(index, name, ...) #name,
#include "generated/slots.h"
#undef SLOT
};

static cl_int CL_API_CALL list_platforms(cl_uint room, struct platform **list, cl_uint *count) {
    ON_LIST_PLATFORMS;
    for (cl_uint i = 0; list && i < room && i < PLATFORMS; i++) list[i] = &platforms[i];
    if (count) *count = PLATFORMS;
#ifndef ANGLE
    if (PLATFORMS == 0) return CL_PLATFORM_NOT_FOUND_KHR;
#endif
    return CL_SUCCESS;
}

#define TEXT_ANSWER(text) answer(text, strlen(text) + 1, size, value, size_ret)
#define VALUE_ANSWER(item) answer(&(item), sizeof(item), size, value, size_ret)

/* Like ANGLE's, these crash on a NULL platform. */
static cl_int CL_API_CALL platform_info(struct platform *platform, cl_uint query, size_t size, void *value, size_t *size_ret) {
    struct record *own = &record;
    switch (query) {
    case CL_PLATFORM_NAME: return TEXT_ANSWER(platform->self.name);
    case CL_PLATFORM_VERSION: return TEXT_ANSWER(VERSION);
    case CL_PLATFORM_VENDOR: return TEXT_ANSWER("clmux tests");
    case CL_PLATFORM_PROFILE: return TEXT_ANSWER("FULL_PROFILE");
    case CL_PLATFORM_EXTENSIONS: return TEXT_ANSWER(EXTENSIONS);
    case CL_PLATFORM_ICD_SUFFIX_KHR: return TEXT_ANSWER(SUFFIX);
    case FAKE_RECORD: return VALUE_ANSWER(own);
    default: return CL_INVALID_VALUE;
    }
}

static cl_int CL_API_CALL list_devices(struct platform *platform, cl_device_type type, cl_uint room, cl_device_id *list, cl_uint *count) {
    ON_LIST_DEVICES;
    cl_uint found = 0;
    if (type == CL_DEVICE_TYPE_ALL) type &= ~CL_DEVICE_TYPE_CUSTOM;
    for (struct object *device = platform->devices; device->type; device++) {
        int is_default = device == platform->devices && type == CL_DEVICE_TYPE_DEFAULT;
        if (!(device->type & type) && !is_default) continue;
        if (list && found < room) list[found] = (cl_device_id)device;
        found++;
    }
    if (count) *count = found;
    return found ? CL_SUCCESS : CL_DEVICE_NOT_FOUND;
}

static cl_int CL_API_CALL device_info(struct object *device, cl_uint query, size_t size, void *value, size_t *size_ret) {
    switch (query) {
    case CL_DEVICE_NAME: return TEXT_ANSWER(device->name);
    case CL_DEVICE_TYPE: return VALUE_ANSWER(device->type);
    case CL_DEVICE_PLATFORM: return VALUE_ANSWER(device->platform);
    default: return CL_INVALID_VALUE;
    }
}

static void *CL_API_CALL create_context(const cl_context_properties *properties, cl_uint count, struct object **devices, void *notify, void *data, cl_int *error) {
    ON_CONTEXT;
    struct platform *platform = devices[0]->platform;
    memcpy(platform->members, devices, count * sizeof *devices);
    platform->member_count = count;
    if (error) *error = CL_SUCCESS;
    return &platform->context;
}

static void *CL_API_CALL context_from_type(const cl_context_properties *properties, cl_device_type type, void *notify, void *data, cl_int *error) {
    struct platform *platform = &platforms[0];
    for (const cl_context_properties *pair = properties; pair && pair[0]; pair += 2)
        if (pair[0] == CL_CONTEXT_PLATFORM) platform = (struct platform *)pair[1];
    cl_device_id devices[DEVICE_COUNT + 1];
    cl_uint count;
    cl_int status = list_devices(platform, type, LENGTH(devices), devices, &count);
    if (error) *error = status;
    return status ? NULL : create_context(properties, count, (struct object **)devices, notify, data, error);
}

static cl_int CL_API_CALL context_info(struct object *context, cl_uint query, size_t size, void *value, size_t *size_ret) {
    struct platform *platform = context->platform;
    if (query != CL_CONTEXT_DEVICES) return CL_INVALID_VALUE;
    return answer(platform->members, platform->member_count * sizeof(void *), size, value, size_ret);
}

static void *function_named(const char *name) {
    for (int slot = 0; slot < SLOTS; slot++)
        if (IS(slot_names[slot])) return functions[slot];
    return NULL;
}

static void *CL_API_CALL icd2_function(struct platform *platform, const char *name) {
    ON_ICD2_FUNCTION;
#ifdef ANGLE
    return NULL;
#endif
    return function_named(name);
}

static cl_int CL_API_CALL icd2_data(struct platform *platform, void *data) {
    ON_ICD2_DATA;
#ifdef ANGLE
    abort(); /* It is untagged: no loader may call this. */
#endif
    platform->self.second_word = platform->context.second_word = data;
    for (size_t i = 0; i < DEVICE_COUNT; i++) platform->devices[i].second_word = data;
    return CL_SUCCESS;
}

/* Every extension function that has no slot. */
static const char *CL_API_CALL whose(void) { return NAME; }

static void *CL_API_CALL extension(const char *name) {
    ON_EXTENSION;
#ifndef PLAIN
    if (IS("clIcdGetPlatformIDsKHR")) return list_platforms;
#endif
#if defined ICD2 || defined ANGLE
    if (IS("clIcdGetFunctionAddressForPlatformKHR")) return icd2_function;
    if (IS("clIcdSetPlatformDispatchDataKHR")) return icd2_data;
#endif
#ifdef ANGLE
    if (IS("clEnqueueAcquireExternalMemObjectsKHR") || IS("clEnqueueReleaseExternalMemObjectsKHR")) return whose;
    if (IS("clImportMemoryARM")) return whose;
    if (IS("clCreateFromEGLImageKHR")) return function_named(name);
#endif
    if (IS("clGetPlatformInfo")) return function_named(name);
    return IS("clWhose" SUFFIX) ? whose : NULL;
}

static void *CL_API_CALL extension_for_platform(struct platform *platform, const char *name) {
    return IS("clWhose" SUFFIX) ? whose : NULL;
}

#if !defined ANGLE && !defined PLAIN && !defined INTERPOSABLE && !defined EMBEDDED
EXPORT void *CL_API_CALL exported_extension(const char *name) __asm__("clGetExtensionFunctionAddress");
void *CL_API_CALL exported_extension(const char *name) { return extension(name); }
#endif

static void point_objects_at(void **first_word) {
    for (int index = 0; index < PLATFORMS; index++) {
        struct platform *platform = &platforms[index];
        platform->self.table = platform->context.table = first_word;
        for (size_t i = 0; i < DEVICE_COUNT; i++) platform->devices[i].table = first_word;
    }
}

/* For ON_LOAD: empties every slot of the table that needs no code of its own here. */
static inline void keep_only_the_basics(void) {
    for (size_t slot = 0; slot < SLOTS; slot++) {
        if (behaviour[slot]) continue;
        functions[slot] = NULL;
        if (slot < LENGTH(table) && table[slot] != TAG) table[slot] = NULL;
    }
}

/* For ON_LOAD: moves the table so that an unreadable page follows its first `slots` slots. */
static inline void end_table_at_page_edge(int slots) {
    enum { PAGE = 65536 };
#ifdef _WIN32
    char *pages = VirtualAlloc(VirtualAlloc(NULL, 2 * PAGE, MEM_RESERVE, PAGE_NOACCESS), PAGE, MEM_COMMIT, PAGE_READWRITE);
#else
    char *pages = mmap(NULL, 2 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(pages + PAGE, PAGE, PROT_NONE);
#endif
    point_objects_at(memcpy((void **)(pages + PAGE) - slots, table, slots * sizeof *table));
}

static void make_functions(void) {
    behaviour[SLOT_clGetPlatformIDs] = list_platforms;
    behaviour[SLOT_clGetPlatformInfo] = platform_info;
    behaviour[SLOT_clGetDeviceIDs] = list_devices;
    behaviour[SLOT_clGetDeviceInfo] = device_info;
    behaviour[SLOT_clCreateContext] = create_context;
    behaviour[SLOT_clCreateContextFromType] = context_from_type;
    behaviour[SLOT_clGetContextInfo] = context_info;
    behaviour[SLOT_clGetExtensionFunctionAddress] = extension;
    behaviour[SLOT_clGetExtensionFunctionAddressForPlatform] = extension_for_platform;
#define SLOT(index, name, ...) functions[index] = slot_##name;
#include "generated/slots.h"
#undef SLOT
#ifdef IDLE
    for (int slot = 0; slot < SLOTS; slot++)
        if (behaviour[slot]) functions[slot] = behaviour[slot];
#endif
    memcpy(table, functions, sizeof table);
#ifdef ICD2
    table[SLOT_clGetPlatformIDs] = table[SLOT_clUnloadCompiler] = TAG;
#endif
#ifdef ANGLE
    /* 34 are NULL: GL, EGL, Direct3D and device fission. */
#define SLOT(index, name, linkage, ...) \
    if (linkage != CORE && index != SLOT_clGetKernelSubGroupInfoKHR) table[index % LENGTH(table)] = NULL;
#include "generated/slots.h"
#undef SLOT
#endif
}

static void make_objects(void) {
    for (int index = 0; index < PLATFORMS; index++) {
        struct platform *platform = &platforms[index];
        /* The second word is the driver's own, and no pointer, unless a loader sets it. */
        struct object object = {.second_word = (void *)1, .platform = platform};
        platform->self = platform->context = object;
        snprintf(platform->self.name, sizeof object.name, "%s%.*d", NAME, PLATFORMS > 1, index);
        for (size_t i = 0; i < DEVICE_COUNT; i++) {
            switch (DEVICES[i]) {
            case 'g': object.type = CL_DEVICE_TYPE_GPU; break;
            case 'c': object.type = CL_DEVICE_TYPE_CPU; break;
            case 'a': object.type = CL_DEVICE_TYPE_ACCELERATOR; break;
            case 'u': object.type = CL_DEVICE_TYPE_CUSTOM; break;
            default: object.type = CL_DEVICE_TYPE_CPU | CL_DEVICE_TYPE_GPU;
            }
            snprintf(object.name, sizeof object.name, "%.40s-%c%d", platform->self.name, DEVICES[i], (int)i);
            platform->devices[i] = object;
        }
    }
#ifdef PLAIN
    point_objects_at((void **)1);
#else
    point_objects_at(table);
#endif
}

__attribute__((constructor(200))) static void set_up(void) {
    make_functions();
    make_objects();
    ON_LOAD;
}
