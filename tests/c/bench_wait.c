/* Launches a kernel on the first device and waits for it, again and again. It prints the
 * microseconds for each, and the percent of a core that the process used meanwhile.
 *
 *   bench_wait finish|event|read|map ROUNDS MILLISECONDS
 *   bench_wait calibrate MICROSECONDS      prints the ROUNDS that take so long, and the device
 */
#define UNLINKED
#include "client.h"
#include <time.h>

static cl_command_queue queue;
static cl_kernel kernel;
static cl_mem buffer;

static double microseconds(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * 1e6 + time.tv_nsec / 1e3;
}

static void launch_and_wait(const char *how) {
    cl_event event = NULL;
    cl_int status, value;
    REQUIRE(!clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){1}, NULL, 0, NULL, *how == 'e' ? &event : NULL));
    switch (*how) {
    case 'e': status = clWaitForEvents(1, &event), clReleaseEvent(event); break;
    case 'r': status = clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, 4, &value, 0, NULL, NULL); break;
    case 'm':;
        void *mapped = clEnqueueMapBuffer(queue, buffer, CL_TRUE, CL_MAP_READ, 0, 4, 0, NULL, NULL, &status);
        clEnqueueUnmapMemObject(queue, buffer, mapped, 0, NULL, NULL);
        break;
    default: status = clFinish(queue);
    }
    REQUIRE(status == CL_SUCCESS);
}

/* Gives the microseconds for each launch. */
static double repeat(const char *how, cl_uint rounds, double milliseconds) {
    REQUIRE(!clSetKernelArg(kernel, 1, sizeof rounds, &rounds));
    double start = microseconds(CLOCK_MONOTONIC), elapsed, launches = 0;
    do launch_and_wait(how), launches++;
    while ((elapsed = microseconds(CLOCK_MONOTONIC) - start) < milliseconds * 1e3);
    return elapsed / launches;
}

int main(int argc, char **argv) {
    cl_device_id device = first_device(platform_at(0));
    cl_context context = context_on(platform_at(0));
    const char *source = "kernel void work(global uint *a, uint n) { uint x = *a; while (n--) x = x * x + 7; *a = x; }";
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    REQUIRE(!clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    queue = clCreateCommandQueue(context, device, 0, NULL);
    kernel = clCreateKernel(program, "work", NULL);
    buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, 4, NULL, NULL);
    REQUIRE(!clSetKernelArg(kernel, 0, sizeof buffer, &buffer));

    if (strcmp(argv[1], "calibrate") == 0) {
        enum { MANY = 2000000 };
        repeat("finish", MANY, 200);
        double none = repeat("finish", 0, 100), each = (repeat("finish", MANY, 100) - none) / MANY;
        SAY("%.0f\n%s", atof(argv[2]) > none ? (atof(argv[2]) - none) / each : 0, device_name(device));
        return 0;
    }
    repeat(argv[1], atoi(argv[2]), 100);
    double start = microseconds(CLOCK_MONOTONIC), busy = microseconds(CLOCK_PROCESS_CPUTIME_ID);
    double each = repeat(argv[1], atoi(argv[2]), atof(argv[3]));
    busy = microseconds(CLOCK_PROCESS_CPUTIME_ID) - busy;
    SAY("%f\n%f", each, 100 * busy / (microseconds(CLOCK_MONOTONIC) - start));
}
