/* The fake driver, all of whose devices can share with OpenGL, Direct3D and VA-API. The first is the current one. */
#include "fake.h"
static void *behaviour[SLOTS];
static cl_int CL_API_CALL gl_info(const cl_context_properties *properties, cl_uint query, size_t size, void *value, size_t *size_ret);
static cl_int CL_API_CALL from_d3d(void *platform, cl_uint source, void *object, cl_uint set, cl_uint room, cl_device_id *list, cl_uint *count);
static cl_int CL_API_CALL from_dx9(void *platform, cl_uint n, void *types, void *adapters, cl_uint set, cl_uint room, cl_device_id *list, cl_uint *count);
__attribute__((constructor(150))) static void learn(void) {
    behaviour[SLOT_clGetGLContextInfoKHR] = gl_info;
    behaviour[SLOT_clGetDeviceIDsFromD3D10KHR] = behaviour[SLOT_clGetDeviceIDsFromD3D11KHR] = from_d3d;
    behaviour[SLOT_clGetDeviceIDsFromDX9MediaAdapterKHR] = from_dx9;
}
#define SUFFIX "INTEL"
#define ON_EXTENSION if (IS("clGetDeviceIDsFromVA_APIMediaAdapterINTEL")) return from_d3d
#define ON_PLATFORM_EXTENSION ON_EXTENSION
#include "fake_driver.c"

static cl_int CL_API_CALL gl_info(const cl_context_properties *properties, cl_uint query, size_t size, void *value, size_t *size_ret) {
    cl_device_id devices[DEVICE_COUNT];
    list_devices(platforms, CL_DEVICE_TYPE_ALL, DEVICE_COUNT, devices, NULL);
    return answer(devices, query == 0x2006 /* the current device */ ? sizeof *devices : sizeof devices, size, value, size_ret);
}

static cl_int CL_API_CALL from_d3d(void *platform, cl_uint source, void *object, cl_uint set, cl_uint room, cl_device_id *list, cl_uint *count) {
    return list_devices(platform, set, room, list, count);
}

static cl_int CL_API_CALL from_dx9(void *platform, cl_uint n, void *types, void *adapters, cl_uint set, cl_uint room, cl_device_id *list, cl_uint *count) {
    return list_devices(platform, set, room, list, count);
}
