#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <clmux.h>
#include <stdio.h>

int main(void) {
    cl_platform_id platform;
    char name[256];
    if (clGetPlatformIDs(1, &platform, NULL) != CL_SUCCESS) return 1;
    if (clGetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof name, name, NULL) != CL_SUCCESS) return 1;
    /* A symbol of a late version, which the dynamic linker checks against each loader. */
    if (clSetContextDestructorCallback(NULL, NULL, NULL) != CL_INVALID_CONTEXT) return 1;
    printf("%s\non %s\n", name, clGetExtensionFunctionAddress("clmuxUnregister") ? "clmux" : "another");
}
