/* Loads the loader at argv[1] and gets the first device. Prints the microseconds that this took,
 * and then the resident KiB. The two calls of getppid mark the span for strace.
 */
#include "fake.h"
#include <time.h>

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1e6 + time.tv_nsec / 1e3;
}

#define FETCHED(function) ((__typeof__(&function))dlsym(loader, #function))

int main(int argc, char **argv) {
    cl_platform_id platform;
    cl_device_id device;
    now();
    getppid();
    double start = now();
    void *loader = dlopen(argv[1], RTLD_LAZY);
    if (!loader || FETCHED(clGetPlatformIDs)(1, &platform, NULL)) return 1;
    if (FETCHED(clGetDeviceIDs)(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL)) return 1;
    double end = now();
    getppid();

    long resident = 0;
    char line[256];
    FILE *memory = fopen("/proc/self/smaps_rollup", "r");
    while (fgets(line, sizeof line, memory)) sscanf(line, "Rss: %ld", &resident);
    SAY("%f\n%ld", end - start, resident);
}
