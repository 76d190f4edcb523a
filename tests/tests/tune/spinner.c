/* Makes the real driver REAL into a device of TYPE whose platform is called NAME, by changing its table.
 * A call that has to wait while the program's `pending` is set is counted, and with SPINS it spins. */
#include "fake.h"
#include <CL/cl_icd.h>

static cl_icd_dispatch real;
static void *(*real_extension)(const char *);

EXPORT void *exported_extension(const char *name) EXPORTED_AS("clGetExtensionFunctionAddress");
void *exported_extension(const char *name) { return real_extension(name); }

static cl_int platform_info(cl_platform_id platform, cl_uint query, size_t size, void *value, size_t *size_ret) {
    if (query == CL_PLATFORM_NAME) return answer(NAME, sizeof NAME, size, value, size_ret);
    return real.clGetPlatformInfo(platform, query, size, value, size_ret);
}

static cl_int device_info(cl_device_id device, cl_uint query, size_t size, void *value, size_t *size_ret) {
    if (query == CL_DEVICE_TYPE) return answer(&(cl_device_type){TYPE}, sizeof(cl_device_type), size, value, size_ret);
    return real.clGetDeviceInfo(device, query, size, value, size_ret);
}

static void wait_here(void) {
    volatile int *pending = dlsym(RTLD_DEFAULT, "pending"), *waits = dlsym(RTLD_DEFAULT, "waits_in_driver");
    if (!pending || !*pending) return;
    ++*waits;
    while (SPINS && *pending) continue;
}

static cl_int finish(cl_command_queue queue) { return wait_here(), real.clFinish(queue); }

static cl_int wait_for(cl_uint count, const cl_event *events) { return wait_here(), real.clWaitForEvents(count, events); }

/* No blocking call has more arguments, and each is passed as one word. */
#define BLOCKING(name, flag)                                                                            \
    static uintptr_t in_##name(WORDS(uintptr_t)) {                                                      \
        if ((cl_bool)flag) wait_here(), count_blocking();                                            \
        return ((uintptr_t(*)(WORDS(uintptr_t)))real.name)(WORDS());                                    \
    }
#define WORDS(T) T a, T b, T c, T d, T e, T f, T g, T h, T i, T j, T k, T l, T m, T n
#define EACH_BLOCKING(X)                                                                                \
    X(clEnqueueReadBuffer, c) X(clEnqueueWriteBuffer, c) X(clEnqueueReadBufferRect, c)                  \
    X(clEnqueueWriteBufferRect, c) X(clEnqueueReadImage, c) X(clEnqueueWriteImage, c)                   \
    X(clEnqueueMapBuffer, c) X(clEnqueueMapImage, c) X(clEnqueueSVMMemcpy, b) X(clEnqueueSVMMap, b)

static void count_blocking(void) {
    int *count = dlsym(RTLD_DEFAULT, "blocking_calls");
    if (count) ++*count;
}
EACH_BLOCKING(BLOCKING)

__attribute__((constructor)) static void change_the_table(void) {
    real_extension = dlsym(dlopen(REAL, RTLD_NOW), "clGetExtensionFunctionAddress");
    cl_icd_dispatch **platform;
    ((cl_int(*)(cl_uint, void *, void *))real_extension("clIcdGetPlatformIDsKHR"))(1, &platform, NULL);
    cl_icd_dispatch *table = *platform;
    real = *table;
    char *page = (char *)((uintptr_t)table & -(uintptr_t)getpagesize());
    mprotect(page, (char *)(table + 1) - page, PROT_READ | PROT_WRITE);
    table->clGetPlatformInfo = platform_info, table->clGetDeviceInfo = device_info;
    table->clFinish = finish, table->clWaitForEvents = wait_for;
#define REPLACE(name, flag) table->name = (void *)in_##name;
    EACH_BLOCKING(REPLACE)
}
