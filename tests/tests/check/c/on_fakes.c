/* The cases that no driver at hand shows. They need `driver.c`, with two platforms of two devices. */
#include "cases.h"

/* The driver gives `status`, unless that is NULL. */
#define LAUNCH(status, local) \
    (status && setenv("LAUNCH_STATUS", status ?: "", 1), clEnqueueNDRangeKernel(queue, scale, 1, NULL, SIZES(1024), SIZES(local), NO_EVENTS), unsetenv("LAUNCH_STATUS"))

static void cases(void) {
    cl_device_id devices[2];
    clGetDeviceIDs(platform_at(0), CL_DEVICE_TYPE_ALL, 2, devices, NULL);
    CASE("device-mismatch", "the device \"fake0-c1\" is not in context…, which has \"fake0-c0\"") clCreateCommandQueue(context, devices[is_wrong], 0, NULL);
    CASE("device-mismatch", "devices[1] is of the platform \"fake1\", but the context is to be of \"fake0\"") {
        clCreateContext(NULL, 1 + is_wrong, (cl_device_id[]){device, first_device(platform_at(1))}, NULL, NULL, NULL);
    }
    CASE("invalid-value", "device_type is 0x100") clCreateContextFromType(NULL, PICK(CL_DEVICE_TYPE_CUSTOM, 0x100), NULL, NULL, &(cl_int){0});
    CASE("call-failed", "it failed with CL_OUT_OF_RESOURCES…was created") LAUNCH(PICK(NULL, "-5"), 64);
    CASE("kernel-fault", "1 launch not seen to end…<scale> was launched on queue1 with the global size [1024] and the local size [64]") LAUNCH(NULL, 64), LAUNCH(PICK(NULL, "-5"), 64);
    CASE("call-refused", "it failed with CL_INVALID_GLOBAL_OFFSET") LAUNCH(PICK(NULL, "-56"), 64);
    CASE("kernel-limit", "512 work-items, but the CL_KERNEL_WORK_GROUP_SIZE of scale is 256") LAUNCH(NULL, PICK(256, 512));
    CASE("work-group-size", "512 work-items, but the CL_KERNEL_WORK_GROUP_SIZE of scale is 256") LAUNCH(PICK(NULL, "-54"), PICK(256, 512));
    /* Without the arguments' names, the finding still has the index. */
    CASE("use-after-release", "argument 0 of scale is mem…, which has been released") is_wrong && clReleaseMemObject(a), LAUNCH(NULL, 64);
    /* From here on, the layer knows that objects may be made out of its sight. */
    cl_mem (*import)(cl_context) = clGetExtensionFunctionAddressForPlatform(platform_at(0), "clImportBufferFAKE");
    CASE("invalid-handle", "buffer is 0x10") {
        cl_mem imported = import(context);
        REQUIRE(set(scale, 0, imported) == CL_SUCCESS), LAUNCH(NULL, 64);
        REQUIRE(clEnqueueReadBuffer(queue, PICK(imported, (cl_mem)16), CL_TRUE, 0, 4, numbers, NO_EVENTS) == PICK(CL_SUCCESS, CL_INVALID_MEM_OBJECT));
        REQUIRE(clReleaseMemObject(imported) == CL_SUCCESS);
    }
}
