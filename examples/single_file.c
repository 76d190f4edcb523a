/* A program with a driver inside it, which it has even on a machine where none is installed.
 *
 *   cc -DDRIVER='"path/to/libdriver.so"' -I PREFIX/include single_file.c -lOpenCL
 */
#define CL_TARGET_OPENCL_VERSION 300
#include <clmux.h>
#include <stdio.h>

extern const char driver_image[];
__asm__(".pushsection .rodata\n"
        "driver_image: .incbin \"" DRIVER "\"\n"
        ".popsection");

/* With a size of 0, the library's own headers say where it ends. */
CLMUX_EMBED_IMAGE(fallback, driver_image, 0)

int main(void) {
    cl_platform_id platforms[16];
    cl_uint count = 0;
    clGetPlatformIDs(16, platforms, &count);
    for (cl_uint index = 0; index < count && index < 16; index++) {
        char name[256] = "";
        clGetPlatformInfo(platforms[index], CL_PLATFORM_NAME, sizeof name, name, NULL);
        puts(name);
    }
    return count == 0;
}
