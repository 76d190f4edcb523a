/* What the fake driver and the programs that steer it share. */
#pragma once

#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_0_APIS
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <CL/cl_ext.h>
#include <errno.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef _WIN32
#include "on_windows.h"
#define EXPORT __declspec(dllexport)
#else
#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/wait.h>
#define EXPORT __attribute__((visibility("default")))
#endif

#define UNPACK(...) __VA_ARGS__
#define LENGTH(array) (sizeof(array) / sizeof *(array))

/* The words that generated/slots.h uses. */
enum linkage { CORE, EXPORTED, FETCHED };
enum route { BY_OBJECT, BY_EVENT_LIST, BY_PLATFORM, BY_PROPERTIES, BY_LOADER };
enum result { STATUS, POINTER, NOTHING };
typedef int32_t type_STATUS;
typedef uintptr_t type_POINTER;
typedef uintptr_t type_NOTHING;

enum slot {
#define SLOT(index, name, ...) SLOT_##name = index,
#include "generated/slots.h"
#undef SLOT
    SLOTS
};

/* A platform query that only the fake knows. It gives a pointer to that platform's record. */
#define FAKE_RECORD 0x7F00
struct record {
    /* While set, every function only notes its call and returns ECHO(its slot). */
    int echo;
    int slot;
    uint64_t arguments[16];
};
#define ECHO(slot) (0x5000 + (slot))

/* Answers in the manner of clGet...Info. */
static inline cl_int answer(const void *bytes, size_t length, size_t size, void *value, size_t *size_ret) {
    if (value && size < length) return CL_INVALID_VALUE;
    if (value) memcpy(value, bytes, length);
    if (size_ret) *size_ret = length;
    return CL_SUCCESS;
}

/* Prints a line at once, so that it keeps its place among those of other modules and processes. */
#define SAY(format, ...) (printf(format "\n", ##__VA_ARGS__), fflush(stdout))
