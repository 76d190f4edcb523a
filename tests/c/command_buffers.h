/* Command buffers, by the functions whose signatures every version of the extension shares. */
#include "client.h"
#define FETCH(name) ((name##_fn)clGetExtensionFunctionAddressForPlatform(platform_at(0), #name))

/* Makes a command buffer on a queue of each kind, and enqueues it on a queue of each kind. */
static void replay_on_each_kind_of_queue(void) {
    cl_device_id device = first_device(platform_at(0));
    cl_context context = context_on(platform_at(0));
    const char *source = "kernel void count(global int *n) { ++*n; }";
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    cl_kernel kernel = (clBuildProgram(program, 0, NULL, NULL, NULL, NULL), clCreateKernel(program, "count", NULL));
    int runs = 0;
    cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof runs, &runs, NULL);
    clSetKernelArg(kernel, 0, sizeof buffer, &buffer);

    __auto_type by_extension = FETCH(clCreateCommandQueueWithPropertiesKHR) ?: clCreateCommandQueueWithProperties;
    cl_command_queue queues[] = {
        clCreateCommandQueue(context, device, 0, NULL),
        clCreateCommandQueue(context, device, CL_QUEUE_PROFILING_ENABLE, NULL),
        by_extension(context, device, NULL, NULL),
    };
    for (size_t made_for = 0; made_for < LENGTH(queues); made_for++) {
        cl_command_buffer_khr commands = FETCH(clCreateCommandBufferKHR)(1, &queues[made_for], NULL, NULL);
        REQUIRE(!FETCH(clCommandNDRangeKernelKHR)(commands, NULL, NULL, kernel, 1, NULL, &(size_t){1}, NULL, 0, NULL, NULL, NULL));
        REQUIRE(!FETCH(clFinalizeCommandBufferKHR)(commands));
        for (size_t on = 0; on <= LENGTH(queues); on++) {
            int is_named = on < LENGTH(queues);
            printf("%d ", FETCH(clEnqueueCommandBufferKHR)(is_named, is_named ? &queues[on] : NULL, commands, 0, NULL, NULL));
            /* A driver may take a moment more to see that the buffer is no longer pending. */
            clFinish(queues[is_named ? on : made_for]), usleep(200000);
        }
        SAY("");
        if (made_for > 0) FETCH(clReleaseCommandBufferKHR)(commands);
    }
    clEnqueueReadBuffer(queues[0], buffer, CL_TRUE, 0, sizeof runs, &runs, 0, NULL, NULL);
    SAY("%d runs", runs);
}
