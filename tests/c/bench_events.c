/* Does what programs mostly do: it launches with an event, releases that, and now and then waits.
 *
 *   bench_events LAUNCHES
 */
#include "client.h"

int main(int argc, char **argv) {
    cl_context context = context_on(platform_at(0));
    cl_command_queue queue = clCreateCommandQueue(context, first_device(platform_at(0)), 0, NULL);
    const char *source = "kernel void nothing() {}";
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    cl_kernel kernel = (clBuildProgram(program, 0, NULL, NULL, NULL, NULL), clCreateKernel(program, "nothing", NULL));
    for (long left = atol(argv[1]); left--;) {
        cl_event event;
        REQUIRE(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){64}, &(size_t){8}, 0, NULL, &event) == CL_SUCCESS);
        clReleaseEvent(event);
        if (left % 100 == 0) clFinish(queue);
    }
}
