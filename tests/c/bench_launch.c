/* Launches an empty kernel on the first device, and prints the microseconds per launch: first
 * with a clFinish after each, and then with one after every hundred.
 *
 *   bench_launch LAUNCHES
 */
#define UNLINKED
#include "client.h"
#include <time.h>

int main(int argc, char **argv) {
    cl_context context = context_on(platform_at(0));
    cl_command_queue queue = clCreateCommandQueue(context, first_device(platform_at(0)), 0, NULL);
    const char *source = "kernel void nothing() {}";
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    cl_kernel kernel = (clBuildProgram(program, 0, NULL, NULL, NULL, NULL), clCreateKernel(program, "nothing", NULL));
    /* The first run warms up. */
    int batches[] = {1, 1, 100}, launches = atoi(argv[1]);
    for (size_t run = 0; run < LENGTH(batches); run++) {
        struct timespec start, end;
        clock_gettime(CLOCK_MONOTONIC, &start);
        for (int launch = 1; launch <= launches; launch++) {
            REQUIRE(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){1}, NULL, 0, NULL, NULL) == CL_SUCCESS);
            if (launch % batches[run] == 0) clFinish(queue);
        }
        clock_gettime(CLOCK_MONOTONIC, &end);
        if (run > 0) SAY("%f", ((end.tv_sec - start.tv_sec) * 1e6 + (end.tv_nsec - start.tv_nsec) / 1e3) / launches);
    }
}
