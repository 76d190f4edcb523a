#include "cases.h"

/* The status that the layer gives in the driver's stead. */
#define GIVES(status, call) REQUIRE((call) == PICK(CL_SUCCESS, status))

static void cases(void) {
    CASE("use-after-release", "clEnqueueReadBuffer: buffer is mem…, which has been released…was released at cases (lifetimes.c:8)…was created at filled (cases.h:") {
        if (is_wrong) clReleaseMemObject(a);
        GIVES(CL_INVALID_MEM_OBJECT, read_all(queue, a, NO_EVENTS));
    }
    CASE("use-after-release", "event_wait_list[1] is event…, which has been released") {
        cl_event list[2];
        fill(queue, a, 0, 4, 0, NULL, list), fill(queue, b, 0, 4, 0, NULL, list + 1);
        if (is_wrong) clReleaseEvent(list[1]);
        GIVES(CL_INVALID_EVENT_WAIT_LIST, read_all(queue, a, 2, list, NULL));
    }
    CASE("use-after-release", "clWaitForEvents: event_list[0] is event") {
        fill(queue, a, 0, 4, 0, NULL, &event);
        if (is_wrong) clReleaseEvent(event);
        GIVES(CL_INVALID_EVENT, clWaitForEvents(1, &event));
    }
    CASE("use-after-release", "argument 1 of scale, `global const int *from`, is mem…, which has been released since it was set") {
        if (is_wrong) clReleaseMemObject(b), filled(0, BYTES);
        GIVES(CL_INVALID_KERNEL_ARGS, launch(queue, scale, ITEMS, NO_EVENTS));
    }
    CASE("use-after-release", "clSetKernelArg: argument 0 of scale, `global int *to`, is mem") {
        if (is_wrong) clReleaseMemObject(a);
        GIVES(CL_INVALID_MEM_OBJECT, set(scale, 0, a));
    }
    CASE("use-after-release", "kernel is kernel…<scale>, which has been released") {
        if (!is_wrong) clRetainKernel(scale);
        clReleaseKernel(scale);
        GIVES(CL_INVALID_KERNEL, launch(queue, scale, ITEMS, NO_EVENTS));
    }
    CASE("null-release", "clReleaseMemObject: memobj is NULL") GIVES(CL_INVALID_MEM_OBJECT, clReleaseMemObject(PICK(a, NULL)));
    CASE("use-after-release", "clRetainCommandQueue: command_queue is queue") {
        cl_command_queue own = clCreateCommandQueue(context, device, 0, NULL);
        clEnqueueMarkerWithWaitList(own, 0, NULL, &event), clFinish(own), clReleaseCommandQueue(own);
        /* The event keeps the queue, and a query may hand that back. */
        if (!is_wrong) clGetEventInfo(event, CL_EVENT_COMMAND_QUEUE, sizeof own, &own, NULL);
        GIVES(CL_INVALID_COMMAND_QUEUE, clRetainCommandQueue(own));
    }
    CASE("use-after-release", "image_desc->mem_object is mem") {
        cl_int status;
        if (is_wrong) clReleaseMemObject(a);
        clCreateImage(context, 0, &RGBA, &(cl_image_desc){CL_MEM_OBJECT_IMAGE1D_BUFFER, 8, .buffer = a}, NULL, &status);
        GIVES(CL_INVALID_IMAGE_DESCRIPTOR, status);
    }
    CASE("double-release", "clReleaseMemObject: memobj is mem…, which has been released") {
        if (!is_wrong) clRetainMemObject(a);
        clReleaseMemObject(a);
        GIVES(CL_INVALID_MEM_OBJECT, clReleaseMemObject(a));
    }
    CASE("double-release", "clReleaseProgram: program is program") {
        cl_program own = program_from("kernel void k(void) {}");
        if (is_wrong) clReleaseProgram(own);
        GIVES(CL_INVALID_PROGRAM, clReleaseProgram(own));
    }
    CASE("wrong-kind", "command_queue is context1, a cl_context, where a cl_command_queue is wanted") {
        GIVES(CL_INVALID_COMMAND_QUEUE, clFinish(PICK(queue, (cl_command_queue)context)));
    }
    CASE("wrong-kind", "argument 0 of scale, `global int *to`, is queue1, a cl_command_queue, where a cl_mem is wanted") {
        GIVES(CL_INVALID_MEM_OBJECT, set(scale, 0, PICK(a, (cl_mem)queue)));
    }
    CASE("wrong-kind", "is a 2D image, where a buffer is wanted") GIVES(CL_INVALID_MEM_OBJECT, read_all(queue, PICK(a, picture(0)), NO_EVENTS));
    CASE("wrong-kind", "is a buffer, where an image is wanted") {
        GIVES(CL_INVALID_MEM_OBJECT, clEnqueueReadImage(queue, PICK(picture(0), a), CL_TRUE, SIZES(0, 0, 0), SIZES(1, 1, 1), 0, 0, numbers, NO_EVENTS));
    }
    CASE("wrong-kind", "`read_only image2d_t picture`, is given mem…, which is a buffer") {
        GIVES(CL_INVALID_MEM_OBJECT, set(clCreateKernel(program, "sample", NULL), 0, PICK(picture(0), a)));
    }
    CASE("wrong-kind", "ptr is mem…, where host memory is wanted") {
        GIVES(CL_INVALID_VALUE, clEnqueueReadBuffer(queue, a, CL_TRUE, 0, BYTES, PICK((void *)numbers, (void *)b), NO_EVENTS));
    }
    CASE("wrong-kind", "CL_CONTEXT_PLATFORM is device1, which is not a platform") {
        cl_int status;
        cl_context_properties list[] = {CL_CONTEXT_PLATFORM, PICK((intptr_t)platform_at(0), (intptr_t)device), 0};
        clCreateContext(list, 1, &device, NULL, NULL, &status);
        GIVES(CL_INVALID_PLATFORM, status);
    }
    CASE("invalid-handle", "kernel is NULL, where a cl_kernel is wanted") GIVES(CL_INVALID_KERNEL, launch(queue, PICK(scale, NULL), ITEMS, NO_EVENTS));
    CASE("invalid-handle", "command_queue is 0x10, which is not a") GIVES(CL_INVALID_COMMAND_QUEUE, clFinish(PICK(queue, (cl_command_queue)16)));
    CASE("invalid-handle", "buffer is 0x1234, which is not a cl_mem") GIVES(CL_INVALID_MEM_OBJECT, read_all(queue, PICK(a, (cl_mem)0x1234), NO_EVENTS));
    CASE("invalid-handle", "argument 0 of scale, `global int *to`, is 0x") GIVES(CL_INVALID_MEM_OBJECT, set(scale, 0, PICK(NULL, (cl_mem)numbers)));
    CASE("invalid-handle", "event_wait_list[0] is NULL") {
        fill(queue, a, 0, 4, 0, NULL, &event);
        GIVES(CL_INVALID_EVENT_WAIT_LIST, read_all(queue, a, 1, &(cl_event){PICK(event, NULL)}, NULL));
    }
    CASE("handle-for-address", "argument 0 of scale, `global int *to`, is given mem… itself, and not its address") {
        GIVES(CL_INVALID_MEM_OBJECT, clSetKernelArg(scale, 0, sizeof a, PICK((void *)&a, (void *)a)));
    }
    CASE("handle-for-address", "event_list is event… itself") {
        fill(queue, a, 0, 4, 0, NULL, &event);
        GIVES(CL_INVALID_EVENT, clWaitForEvents(1, PICK(&event, (cl_event *)event)));
    }
    CASE("bad-pointer", "event_wait_list is 0x10, where 1 handles cannot be read") {
        fill(queue, a, 0, 4, 0, NULL, &event);
        GIVES(CL_INVALID_EVENT_WAIT_LIST, read_all(queue, a, 1, PICK(&event, (cl_event *)16), NULL));
    }
    CASE("bad-pointer", "event_list is 0x10, where 1 handles cannot be read") {
        fill(queue, a, 0, 4, 0, NULL, &event);
        GIVES(CL_INVALID_EVENT, clWaitForEvents(1, PICK(&event, (cl_event *)16)));
    }
    if (!has_svm) return;
    CASE("double-release", "clSVMFree: svm_pointer is svm…, which has been freed") {
        void *memory = clSVMAlloc(context, 0, BYTES, 0);
        clSVMFree(context, PICK(NULL, memory)), clSVMFree(context, memory);
    }
    CASE("use-after-release", "is svm…, which has been freed since it was set") {
        void *memory = clSVMAlloc(context, 0, BYTES, 0);
        clSetKernelArgSVMPointer(scale, 0, memory), clSVMFree(context, PICK(NULL, memory));
        GIVES(CL_INVALID_KERNEL_ARGS, launch(queue, scale, ITEMS, NO_EVENTS));
    }
}
