/* By the functions whose signatures every version of the extension shares. */
#include "cases.h"

#define FETCH(name) ((name##_fn)clGetExtensionFunctionAddressForPlatform(platform_at(0), #name))
#define create(count, ...) FETCH(clCreateCommandBufferKHR)(count, (cl_command_queue[]){__VA_ARGS__}, NULL, NULL)
#define finalize() FETCH(clFinalizeCommandBufferKHR)(commands)
#define run(count, queues) FETCH(clEnqueueCommandBufferKHR)(count, queues, commands, NO_EVENTS)
#define record(on, kernel, local, ...) FETCH(clCommandNDRangeKernelKHR)(commands, on, NULL, kernel, 1, NULL, SIZES(ITEMS), SIZES(local), __VA_ARGS__)
#define NO_POINTS 0, NULL, NULL, NULL
#define FRESH(rule, words) CASE(rule, words) if ((commands = create(1, queue)))

static void cases(void) {
    cl_command_buffer_khr commands;
    cl_sync_point_khr point;
    FRESH("command-buffer", "cmdbuf1 has not been finalized…cmdbuf1 was created at") PICK(finalize(), 0), run(0, NULL);
    FRESH("command-buffer", "has been finalized already") finalize(), PICK(0, finalize());
    FRESH("command-buffer", "has been finalized, and takes no more commands") PICK(0, finalize()), record(NULL, scale, 1, NO_POINTS);
    FRESH("command-buffer", "num_queues is 2, but cmdbuf… was made for 1 queue") finalize(), run(1 + is_wrong, ((cl_command_queue[]){queue, second}));
    FRESH("command-buffer", "command_queue is given, but without cl_khr_command_buffer_multi_device") record(PICK(NULL, queue), scale, 1, NO_POINTS);
    FRESH("command-buffer", "mutable_handle must be NULL") record(NULL, scale, 1, 0, NULL, NULL, PICK(NULL, &(cl_mutable_command_khr){0}));
    FRESH("command-buffer", "sync_point_wait_list[0] is …, which no command of cmdbuf… has given") {
        record(NULL, scale, 1, 0, NULL, &point, NULL), point += 7 * is_wrong, record(NULL, scale, 1, 1, &point, NULL, NULL);
    }
    FRESH("bad-pointer", "sync_point_wait_list is NULL, but its count is 1") record(NULL, scale, 1, is_wrong, NULL, NULL, NULL);
    CASE("command-buffer", "num_queues is 2, but without") create(1 + is_wrong, queue, second);
    FRESH("invalid-handle", "kernel is NULL") record(NULL, PICK(scale, NULL), 1, NO_POINTS);
    CASE("invalid-handle", "command_buffer is NULL") commands = PICK(create(1, queue), NULL), finalize();
    FRESH("work-group-size", "clCommandNDRangeKernelKHR: local_work_size[0], 5, does not divide") record(NULL, scale, PICK(4, 5), NO_POINTS);
    FRESH("argument-unset", "argument 0 of move, `global int *to`, has not been set") record(NULL, PICK(scale, clCreateKernel(program, "move", NULL)), 1, NO_POINTS);
    FRESH("call-refused", "the driver wants the properties of queue1") {
        finalize(), run(1, &(cl_command_queue){PICK(second, clCreateCommandQueue(context, device, CL_QUEUE_PROFILING_ENABLE, NULL))});
    }
    FRESH("call-refused", "lacks CL_COMMAND_BUFFER_SIMULTANEOUS_USE_KHR") {
        record(NULL, scale, 1, NO_POINTS), finalize(), FETCH(clEnqueueCommandBufferKHR)(0, NULL, commands, 1, &gate, NULL);
        PICK(0, run(0, NULL)), clSetUserEventStatus(gate, CL_COMPLETE);
    }
}
