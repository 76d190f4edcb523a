/* Hands every call on to PoCL, but gives the platform a name of its own, as ANGLE does.
 * With MOST_ARGUMENTS, it refuses to launch a kernel that has more. */
#include "fake.h"
#include <CL/cl_icd.h>

cl_icd_dispatch gCLIcdDispatchTable;
static cl_icd_dispatch *beneath;

static cl_int platform_info(cl_platform_id platform, cl_uint query, size_t size, void *value, size_t *size_ret) {
    if (query != CL_PLATFORM_NAME) return beneath->clGetPlatformInfo(platform, query, size, value, size_ret);
    if (value && size < sizeof "Front") return CL_INVALID_VALUE;
    if (value) strcpy(value, "Front");
    if (size_ret) *size_ret = sizeof "Front";
    return CL_SUCCESS;
}

#ifdef MOST_ARGUMENTS
static cl_int launch(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions, const size_t *offset, const size_t *items,
                     const size_t *group, cl_uint count, const cl_event *waits, cl_event *event) {
    cl_uint arguments = 0;
    beneath->clGetKernelInfo(kernel, CL_KERNEL_NUM_ARGS, sizeof arguments, &arguments, NULL);
    if (arguments > MOST_ARGUMENTS) return CL_OUT_OF_RESOURCES;
    return beneath->clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, items, group, count, waits, event);
}
#endif

__attribute__((constructor)) static void start(void) {
    void *(*find)(const char *) = dlsym(dlopen("libpocl.so.2", RTLD_NOW), "clGetExtensionFunctionAddress");
    cl_icd_dispatch **platform;
    ((cl_int (*)(cl_uint, void *, void *))find("clIcdGetPlatformIDsKHR"))(1, &platform, NULL);
    gCLIcdDispatchTable = *(beneath = *platform);
    gCLIcdDispatchTable.clGetPlatformInfo = platform_info;
#ifdef MOST_ARGUMENTS
    gCLIcdDispatchTable.clEnqueueNDRangeKernel = launch;
#endif
    gCLIcdDispatchTable.clGetExtensionFunctionAddress = find;
}
