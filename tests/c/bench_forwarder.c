/* The least that a loader can do: each call is one load and one jump. It has just the functions
 * that bench_calls.c uses, for the one driver that the variable DRIVER names.
 */
#include "fake.h"

#define OF(object, function) ((__typeof__(&function))(*(void ***)(object))[SLOT_##function])

cl_int clGetPlatformIDs(cl_uint room, cl_platform_id *list, cl_uint *count) {
    void *(*address_of)(const char *) = dlsym(dlopen(getenv("DRIVER"), RTLD_LAZY), "clGetExtensionFunctionAddress");
    return ((__typeof__(&clGetPlatformIDs))address_of("clIcdGetPlatformIDsKHR"))(room, list, count);
}

cl_int clGetDeviceIDs(cl_platform_id platform, cl_device_type type, cl_uint room, cl_device_id *list, cl_uint *count) {
    return OF(platform, clGetDeviceIDs)(platform, type, room, list, count);
}

cl_context clCreateContext(const cl_context_properties *properties, cl_uint count, const cl_device_id *devices,
                           void (*notify)(const char *, const void *, size_t, void *), void *data, cl_int *error) {
    return OF(devices[0], clCreateContext)(properties, count, devices, notify, data, error);
}

cl_int clSetKernelArg(cl_kernel kernel, cl_uint index, size_t size, const void *value) {
    return OF(kernel, clSetKernelArg)(kernel, index, size, value);
}

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions, const size_t *offset,
                              const size_t *global, const size_t *local, cl_uint count, const cl_event *waits, cl_event *event) {
    return OF(queue, clEnqueueNDRangeKernel)(queue, kernel, dimensions, offset, global, local, count, waits, event);
}

cl_int clEnqueueReadBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset, size_t size, void *host,
                           cl_uint count, const cl_event *waits, cl_event *event) {
    return OF(queue, clEnqueueReadBuffer)(queue, buffer, blocking, offset, size, host, count, waits, event);
}

cl_int clReleaseEvent(cl_event event) { return OF(event, clReleaseEvent)(event); }
