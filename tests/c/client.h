/* The start of every test program. Before main, it checks which loader the program really got. */
#pragma once
#include "fake.h"

#define REQUIRE(condition) \
    ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), _exit(1)))

#ifndef UNLINKED
__attribute__((constructor(101))) static void require_expected_loader(void) {
#ifdef _WIN32
    clFinish(NULL); /* A program imports only what it calls. */
    HMODULE loader = GetModuleHandleW(L"OpenCL.dll");
    REQUIRE(loader && loader == GetModuleHandleW(_wgetenv(L"EXPECTED_LOADER")));
#else
    Dl_info loader;
    REQUIRE(dladdr(dlsym(RTLD_NEXT, "clGetPlatformIDs"), &loader));
    char *got = realpath(loader.dli_fname, NULL), *expected = realpath(getenv("EXPECTED_LOADER"), NULL);
    REQUIRE(got && expected && strcmp(got, expected) == 0);
    free(got), free(expected);
#endif
}
#endif

/* What the process holds. */
struct footprint {
    long descriptors, mappings, heap;
};

static inline struct footprint footprint(void) {
    struct footprint held = {0};
#ifdef _WIN32
    static __thread volatile int used; /* MinGW's first thread-local takes a handle. */
    used++;
    for (uintptr_t handle = 4; handle < 1024; handle += 4) held.descriptors += GetHandleInformation((HANDLE)handle, &(DWORD){0});
    MEMORY_BASIC_INFORMATION region;
    for (char *at = NULL; VirtualQuery(at, &region, sizeof region); at += region.RegionSize) held.mappings += region.Type == MEM_IMAGE;
    for (PROCESS_HEAP_ENTRY block = {0}; HeapWalk(GetProcessHeap(), &block);)
        if (block.wFlags & PROCESS_HEAP_ENTRY_BUSY) held.heap += block.cbData;
#else
    DIR *descriptors = opendir("/proc/self/fd");
    while (readdir(descriptors)) held.descriptors++;
    closedir(descriptors);
    FILE *maps = fopen("/proc/self/maps", "r");
    for (int character; (character = fgetc(maps)) != EOF;) held.mappings += character == '\n';
    fclose(maps);
#if __GLIBC_PREREQ(2, 33)
    held.heap = mallinfo2().uordblks;
#else
    held.heap = mallinfo().uordblks;
#endif
#endif
    return held;
}

/* Each of these gives text that is good until the same thread's next call. */
static inline const char *platform_name(cl_platform_id platform) {
    static __thread char name[256];
    REQUIRE(clGetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof name, name, NULL) == CL_SUCCESS);
    return name;
}

static inline const char *device_name(cl_device_id device) {
    static __thread char name[256];
    REQUIRE(clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof name, name, NULL) == CL_SUCCESS);
    return name;
}

static inline cl_uint platform_count(void) {
    cl_uint count = 99;
    cl_int status = clGetPlatformIDs(0, NULL, &count);
    REQUIRE(status == (count ? CL_SUCCESS : CL_PLATFORM_NOT_FOUND_KHR));
    return count;
}

static inline cl_platform_id platform_at(cl_uint index) {
    cl_platform_id platforms[512];
    cl_uint count;
    REQUIRE(clGetPlatformIDs(LENGTH(platforms), platforms, &count) == CL_SUCCESS && index < count);
    return platforms[index];
}

static inline cl_device_id first_device(cl_platform_id platform) {
    cl_device_id device = NULL;
    clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
    return device;
}

static inline cl_context context_on(cl_platform_id platform) {
    cl_device_id device = first_device(platform);
    cl_int status = 1;
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    REQUIRE(context && status == CL_SUCCESS);
    return context;
}

/* Prints the names of the context's devices on one line. */
static inline void print_members(cl_context context) {
    cl_device_id devices[16];
    size_t size;
    REQUIRE(clGetContextInfo(context, CL_CONTEXT_DEVICES, sizeof devices, devices, &size) == CL_SUCCESS);
    for (size_t i = 0; i < size / sizeof *devices; i++) printf(i ? " %s" : "%s", device_name(devices[i]));
    SAY("");
}

/* Prints each platform's name, having made a context on it and used that. */
static inline void print_platforms(void) {
    for (cl_uint index = 0, count = platform_count(); index < count; index++) {
        cl_platform_id platform = platform_at(index);
        cl_device_id device = first_device(platform), member;
        if (device) {
            cl_context context = context_on(platform);
            REQUIRE(clGetContextInfo(context, CL_CONTEXT_DEVICES, sizeof member, &member, NULL) == CL_SUCCESS);
            REQUIRE(member == device);
        }
        SAY("%s", platform_name(platform));
    }
}
