/* clmux.h: OpenCL drivers that a program or a plug-in carries with it.
 *
 * The three calls are fetched with clGetExtensionFunctionAddress, so a program that uses them
 * still links to any loader and runs on any. On another loader they give CL_INVALID_OPERATION.
 * They work from any thread, and from constructors and destructors. None starts discovery.
 *
 * SPDX-License-Identifier: Apache-2.0 OR MIT
 */
#ifndef CLMUX_H
#define CLMUX_H

#include <CL/cl.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef cl_int(CL_API_CALL *clmuxRegisterTable_fn)(const char *name, const void *table, size_t table_size);
typedef cl_int(CL_API_CALL *clmuxRegisterImage_fn)(const char *name, const void *image, size_t size);
typedef cl_int(CL_API_CALL *clmuxUnregister_fn)(const char *name);

/* OpenCL 1.2 deprecated the only way to fetch a function without a platform. */
#ifdef _MSC_VER
#pragma warning(push)
#pragma warning(disable : 4996)
#define CLMUX_EXTENSION_
#else
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
#define CLMUX_EXTENSION_ __extension__
#endif
#define CLMUX_FETCH_(function) CLMUX_EXTENSION_(function##_fn) clGetExtensionFunctionAddress(#function)

/* Adds the driver whose cl_icd_dispatch is `table`, of `table_size` bytes. The table is copied.
 *
 * The driver must be ready: it is asked for its platforms at once, by the clIcdGetPlatformIDsKHR
 * that its clGetExtensionFunctionAddress gives, or else by its clGetPlatformIDs. Each of its
 * objects begins with a pointer to a table, as under cl_khr_icd. CLMUX_DRIVERS goes by `name`;
 * a driver that it leaves out is not called, and the result is CL_SUCCESS.
 *
 *   CL_INVALID_VALUE           an argument is NULL or empty, or the name is taken
 *   CL_PLATFORM_NOT_FOUND_KHR  the driver gave no usable platform
 *   CL_INVALID_OPERATION       the loader is not clmux, or runs on a plain back end
 *
 * CLMUX_LOG=warn says why.
 */
static inline cl_int clmuxRegisterTable(const char *name, const void *table, size_t table_size) {
    clmuxRegisterTable_fn call = CLMUX_FETCH_(clmuxRegisterTable);
    return call ? call(name, table, table_size) : CL_INVALID_OPERATION;
}

/* Adds the driver whose shared library is the `size` bytes at `image`. The bytes are copied.
 * With a `size` of 0, the library's own headers give its length.
 *
 * The errors are those of clmuxRegisterTable, and:
 *
 *   CL_INVALID_BINARY          it is cut short, for another architecture, or does not load
 *   CL_OUT_OF_RESOURCES        there is no room for the copy
 */
static inline cl_int clmuxRegisterImage(const char *name, const void *image, size_t size) {
    clmuxRegisterImage_fn call = CLMUX_FETCH_(clmuxRegisterImage);
    return call ? call(name, image, size) : CL_INVALID_OPERATION;
}

/* Removes a driver, and unloads its image if it came as one. Its platforms and objects become
 * invalid. No other thread may be in a call that reaches the driver.
 *
 *   CL_INVALID_VALUE           no driver has this name
 */
static inline cl_int clmuxUnregister(const char *name) {
    clmuxUnregister_fn call = CLMUX_FETCH_(clmuxUnregister);
    return call ? call(name) : CL_INVALID_OPERATION;
}

#ifdef _MSC_VER
#pragma warning(pop)
#else
#pragma GCC diagnostic pop
#endif

#ifdef __cplusplus
}
#endif

/* At file scope, either of these keeps a driver registered for as long as the module is loaded.
 * `name` is an identifier here:
 *
 *   CLMUX_EMBED_TABLE(fallback, &table, sizeof table)
 *   CLMUX_EMBED_IMAGE(fallback, bytes, sizeof bytes)
 */
#define CLMUX_EMBED_TABLE(name, table, table_size) CLMUX_EMBED_(name, clmuxRegisterTable(#name, table, table_size))
#define CLMUX_EMBED_IMAGE(name, image, size) CLMUX_EMBED_(name, clmuxRegisterImage(#name, image, size))

#define CLMUX_EMBED_(name, registration) CLMUX_ARRIVE_(name, registration) CLMUX_LEAVE_(name)

/* Only the module that won a name gives it up, and the program itself never does: a library's
 * destructor, or another thread, may use the driver until the process is gone.
 */
#define CLMUX_GIVE_UP_(name) \
    if (clmux_status_##name == CL_SUCCESS && !CLMUX_IS_PROGRAM_) clmuxUnregister(#name);

#if defined __linux__ && defined __GNUC__
#include <sys/auxv.h>
/* The program's headers lie in the first page of the program. */
extern const char clmux_module_start_[] __asm__("__ehdr_start") __attribute__((weak, visibility("hidden")));
#define CLMUX_IS_PROGRAM_ (getauxval(AT_PHDR) - (unsigned long)clmux_module_start_ < 4096)
#else
#define CLMUX_IS_PROGRAM_ 0
#endif

#ifdef __cplusplus
#define CLMUX_ARRIVE_(name, registration) static const cl_int clmux_status_##name = registration;
#elif defined __GNUC__
#define CLMUX_ARRIVE_(name, registration)                     \
    static cl_int clmux_status_##name = CL_INVALID_OPERATION; \
    __attribute__((constructor)) static void clmux_arrive_##name(void) { clmux_status_##name = registration; }
#else
#define CLMUX_ARRIVE_(name, registration) typedef char clmux_embed_macros_need_cplusplus_with_this_compiler[-1];
#endif

#ifdef __GNUC__
/* With this priority it runs after the module's other destructors. */
#define CLMUX_LEAVE_(name) __attribute__((destructor(101))) static void clmux_leave_##name(void) { CLMUX_GIVE_UP_(name) }
#else
#define CLMUX_LEAVE_(name)                               \
    namespace {                                          \
    struct clmux_leave_##name {                          \
        ~clmux_leave_##name() { CLMUX_GIVE_UP_(name) }   \
    } clmux_leaver_##name;                               \
    }
#endif

#endif
