/* A correct program that prints all that it can see of the ways in which the layer changes calls. */
#include "cases.h"

#define OK(call) REQUIRE((call) == CL_SUCCESS)
#define ZERO SIZES(0, 0, 0)

static atomic_int calls;

static void show_bytes(const char *what, cl_mem buffer, size_t size) {
    unsigned char *bytes = malloc(size);
    unsigned hash = 0;
    OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, size, bytes, NO_EVENTS));
    for (size_t i = 0; i < size; i++) hash = hash * 31 + bytes[i];
    SAY("%s: %x", what, hash), free(bytes);
}

static void describe(cl_mem memory, cl_mem parent) {
    cl_mem_info names[] = {CL_MEM_TYPE, CL_MEM_FLAGS, CL_MEM_SIZE, CL_MEM_OFFSET, CL_MEM_MAP_COUNT, CL_MEM_REFERENCE_COUNT,
                           CL_MEM_PROPERTIES, CL_MEM_ASSOCIATED_MEMOBJECT, CL_MEM_HOST_PTR};
    for (size_t i = 0; i < LENGTH(names); i++) {
        cl_ulong value = 0;
        size_t size = 99;
        cl_int status = clGetMemObjectInfo(memory, names[i], sizeof value, &value, &size);
        if (names[i] == CL_MEM_HOST_PTR) value = value != 0;
        printf("%d/%zu/%lx ", status, size, parent && value == (uintptr_t)parent ? 0xfeed : value);
    }
    SAY("");
}

static void queries_on_memory(void) {
    static _Alignas(4096) char own[8192];
    cl_mem_flags kernels[] = {0, CL_MEM_READ_ONLY, CL_MEM_WRITE_ONLY}, hosts[] = {0, CL_MEM_HOST_READ_ONLY, CL_MEM_HOST_NO_ACCESS};
    cl_mem_flags pointers[] = {0, CL_MEM_ALLOC_HOST_PTR, CL_MEM_COPY_HOST_PTR, CL_MEM_ALLOC_HOST_PTR | CL_MEM_COPY_HOST_PTR, CL_MEM_USE_HOST_PTR};
    for (int i = 0; i < 45; i++) {
        cl_mem_flags flags = kernels[i % 3] | hosts[i / 3 % 3] | pointers[i / 9];
        void *host = i < 18 ? NULL : own;
        cl_mem buffer = i % 2 ? clCreateBuffer(context, flags, 5001, host, NULL)
                              : clCreateBufferWithProperties(context, i % 4 ? NULL : (cl_mem_properties[]){0}, flags, 5001, host, NULL);
        describe(buffer, NULL);
        cl_mem part = part_of(buffer, i % 2 ? 0 : CL_MEM_HOST_NO_ACCESS, 4096, 905);
        describe(part, buffer), describe(buffer, NULL);
        OK(clReleaseMemObject(part)), OK(clReleaseMemObject(buffer));
    }
}

static void transfers(void) {
    for (size_t i = 0; i < LENGTH(numbers); i++) numbers[i] = i * 2654435761u;
    cl_mem from = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof numbers, numbers, NULL), to = filled(0, 8192), image = picture(0);
    OK(clEnqueueWriteBuffer(queue, to, CL_FALSE, 3, 9, numbers, NO_EVENTS));
    OK(clEnqueueWriteBufferRect(queue, to, CL_FALSE, SIZES(4, 1, 0), SIZES(8, 0, 0), SIZES(8, 3, 1), 32, 0, 16, 0, numbers, NO_EVENTS));
    OK(clEnqueueCopyBuffer(queue, from, to, 5, 200, 77, NO_EVENTS)), OK(clEnqueueCopyBuffer(queue, to, to, 0, 300, 100, NO_EVENTS));
    OK(clEnqueueCopyBufferRect(queue, from, to, SIZES(4, 2, 0), SIZES(8, 20, 0), SIZES(8, 3, 1), 16, 0, 32, 0, NO_EVENTS));
    OK(clEnqueueFillBuffer(queue, to, numbers + 4, 16, 1024, 64, NO_EVENTS));
    OK(clEnqueueCopyBufferToImage(queue, from, image, 64, ZERO, SIZES(8, 2, 1), NO_EVENTS));
    OK(clEnqueueCopyImageToBuffer(queue, image, to, ZERO, SIZES(8, 8, 1), 2048, NO_EVENTS));
    OK(clEnqueueMigrateMemObjects(queue, 1, &to, 0, NO_EVENTS));
    int *mapped = clEnqueueMapBuffer(queue, to, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 2052, 16, NO_EVENTS, NULL), rows[6];
    cl_uint maps;
    OK(clGetMemObjectInfo(to, CL_MEM_MAP_COUNT, sizeof maps, &maps, NULL)), SAY("mapped: %x %u", mapped[1]++, maps);
    OK(clEnqueueUnmapMemObject(queue, to, mapped, NO_EVENTS));
    set(scale, 0, part_of(to, 0, 4096, BYTES)), set(scale, 1, from), OK(launch(queue, scale, ITEMS, NO_EVENTS));
    OK(clEnqueueReadBufferRect(queue, to, CL_TRUE, SIZES(4, 64, 0), ZERO, SIZES(8, 3, 1), 32, 0, 0, 0, rows, NO_EVENTS));
    SAY("rows: %x %x", rows[0], rows[5]), show_bytes("transfers", to, 8192);
}

static void image_on_a_buffer(void) {
    cl_program own = program_from("kernel void get(read_only image1d_buffer_t i, global uint *to) { *to = read_imageui(i, 3).y; }\n"
                                  "kernel void put(write_only image1d_buffer_t i) { write_imageui(i, 5, (uint4)(1, 2, 3, 4)); }");
    OK(clBuildProgram(own, 0, NULL, NULL, NULL, NULL));
    cl_kernel get = clCreateKernel(own, "get", NULL), put = clCreateKernel(own, "put", NULL);
    cl_mem buffer = clCreateBuffer(context, 0, BYTES, NULL, NULL), result = filled(0, 4);
    cl_mem image = clCreateImage(context, 0, &RGBA, &(cl_image_desc){CL_MEM_OBJECT_IMAGE1D_BUFFER, ITEMS, .buffer = buffer}, NULL, NULL);
    cl_mem under;
    describe(image, buffer), OK(clGetImageInfo(image, CL_IMAGE_BUFFER, sizeof under, &under, NULL)), SAY("on it: %d", under == buffer);
    OK(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, BYTES, numbers, NO_EVENTS));
    int pixels[ITEMS];
    OK(clEnqueueReadImage(queue, image, CL_TRUE, ZERO, SIZES(ITEMS, 1, 1), 0, 0, pixels, NO_EVENTS)), SAY("read: %x %x", pixels[1], pixels[ITEMS - 1]);
    OK(clEnqueueWriteImage(queue, image, CL_TRUE, SIZES(3, 0, 0), SIZES(2, 1, 1), 0, 0, pixels + 9, NO_EVENTS));
    OK(set(get, 0, image)), set(get, 1, result), OK(set(put, 0, image));
    OK(launch(queue, get, 1, NO_EVENTS));
    /* PoCL 3.1 crashes in this, with the layer or without. */
    if (!is_pocl) {
        OK(launch(queue, put, 1, 0, NULL, &event)), OK(clWaitForEvents(1, &event));
        OK(clEnqueueReadBuffer(second, buffer, CL_TRUE, 20, 4, pixels, NO_EVENTS)), SAY("once its event is complete: %x", *pixels);
    }
    show_bytes("pixel", result, 4), show_bytes("pixels", buffer, BYTES);
}

static void CL_CALLBACK duplicate(void *pair) { memcpy(((void **)pair)[1], ((void **)pair)[0], BYTES); }

static void native_kernel(void) {
    cl_mem pair[] = {clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, BYTES, numbers, NULL), filled(0, BYTES)};
    OK(clEnqueueNativeKernel(queue, duplicate, pair, sizeof pair, 2, pair, (const void *[]){pair, pair + 1}, NO_EVENTS));
    show_bytes("native", pair[1], BYTES);
}

static void CL_CALLBACK on_destroy(cl_mem memory, void *name) { SAY("%s is destroyed", (char *)name), calls++; }
static void CL_CALLBACK on_context_end(cl_context context, void *data) { calls++; }

static void CL_CALLBACK on_event(cl_event event, cl_int status, void *data) {
    cl_command_type type;
    OK(clGetEventInfo(event, CL_EVENT_COMMAND_TYPE, sizeof type, &type, NULL));
    SAY("event: %d %x", status, type), calls++;
}

static void await_calls(int count) {
    while (calls < count) usleep(100);
    calls = 0;
}

static void released_in_flight(void) {
    cl_mem whole = filled(0, 8192), part = part_of(whole, 0, 4096, BYTES), again;
    clSetMemObjectDestructorCallback(whole, on_destroy, "the buffer"), clSetMemObjectDestructorCallback(part, on_destroy, "its part");
    OK(clReleaseMemObject(whole));
    OK(clGetMemObjectInfo(part, CL_MEM_ASSOCIATED_MEMOBJECT, sizeof again, &again, NULL));
    OK(clRetainMemObject(again)), describe(again, NULL), OK(clReleaseMemObject(again));

    cl_kernel own = clCreateKernel(program, "scale", NULL);
    cl_command_queue third = clCreateCommandQueue(context, device, 0, NULL);
    set(own, 0, part), set(own, 1, b), set(own, 2, 2);
    OK(launch(third, own, ITEMS, 1, &gate, &event)), OK(clSetEventCallback(event, CL_COMPLETE, on_event, NULL));
    OK(clReleaseEvent(event)), OK(clReleaseKernel(own)), OK(clFlush(third));
    /* None of this may wait for the launch. */
    cl_mem other = filled(0, BYTES);
    set(scale, 0, other), set(scale, 1, b), OK(launch(queue, scale, ITEMS, NO_EVENTS)), show_bytes("meanwhile", other, BYTES);
    OK(clSetUserEventStatus(gate, CL_COMPLETE)), await_calls(1);
    OK(clFinish(third)), OK(clReleaseCommandQueue(third));
    OK(clReleaseMemObject(part)), await_calls(2);
}

static void context_ends_with_its_objects(void) {
    cl_context own = context_on(platform_at(0));
    cl_command_queue on = clCreateCommandQueue(own, device, 0, NULL);
    cl_program built = clCreateProgramWithSource(own, 1, &SOURCE, NULL, NULL);
    OK(clSetContextDestructorCallback(own, on_context_end, NULL)), OK(clBuildProgram(built, 0, NULL, "-DQ=1", NULL, NULL));
    cl_kernel kernel = clCreateKernel(built, "poke", NULL);
    cl_mem buffer = clCreateBuffer(own, 0, 8, NULL, NULL);
    OK(clGetProgramInfo(built, CL_PROGRAM_BINARY_SIZES, sizeof(size_t), SIZES(0), NULL));
    set(kernel, 0, buffer), set(kernel, 1, 0), set(kernel, 2, 8), OK(launch(on, kernel, 1, NO_EVENTS)), OK(clFinish(on));
    clReleaseKernel(kernel), clReleaseProgram(built), clReleaseMemObject(buffer), clReleaseCommandQueue(on), clReleaseContext(own);
    await_calls(1), SAY("the context has ended");
}

static void CL_CALLBACK on_built(cl_program built, void *data) {
    cl_uint count;
    OK(clGetProgramInfo(built, CL_PROGRAM_NUM_DEVICES, sizeof count, &count, NULL)), calls++;
}

static void programs(void) {
    const char *options[] = {NULL, "", "-DQ=2 -w", "-cl-kernel-arg-info", "-DQ=2"};
    for (size_t i = 0; i < LENGTH(options); i++) {
        cl_program own = program_from("kernel void k(global int *name) {}");
        char text[64] = "", name[64] = "";
        size_t size, binary;
        OK(clBuildProgram(own, 0, NULL, options[i], i == 4 ? on_built : NULL, NULL)), await_calls(i == 4);
        OK(clGetProgramBuildInfo(own, device, CL_PROGRAM_BUILD_OPTIONS, sizeof text, text, &size));
        OK(clGetProgramInfo(own, CL_PROGRAM_BINARY_SIZES, sizeof binary, &binary, NULL));
        cl_kernel kernel = clCreateKernel(own, "k", NULL);
        clReleaseProgram(own);
        cl_int status = clGetKernelArgInfo(kernel, 0, CL_KERNEL_ARG_NAME, sizeof name, name, NULL);
        SAY("options: [%s] %zu; binary: %zu; name: %d %s", text, size, binary, status, name);
    }
    OK(clBuildProgram(program_from("kernel void without_arguments(void) {}"), 0, NULL, NULL, NULL, NULL));
    cl_program object = program_from("kernel void k(global int *a) { *a = 5; }");
    OK(clCompileProgram(object, 0, NULL, NULL, 0, NULL, NULL, NULL, NULL));
    cl_program linked = clLinkProgram(context, 0, NULL, NULL, 1, &object, on_built, NULL, NULL);
    await_calls(1);
    cl_kernel kernel = clCreateKernel(linked, "k", NULL);
    set(kernel, 0, a), OK(clEnqueueTask(queue, clCloneKernel(kernel, NULL), NO_EVENTS)), show_bytes("linked", a, BYTES);
}

/* A blocking read shows that the commands before it have ended. */
static void times_after_a_read(void) {
    cl_command_queue timed = clCreateCommandQueue(context, device, CL_QUEUE_PROFILING_ENABLE, NULL);
    for (int i = 0; i < 200; i++) {
        OK(launch(timed, poke, 1, 0, NULL, &event)), OK(read_all(timed, a, NO_EVENTS));
        OK(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, 8, &(cl_ulong){0}, NULL)), OK(clReleaseEvent(event));
    }
}

static void cases(void) {
    CASE("", "") queries_on_memory(), transfers(), image_on_a_buffer(), programs(), times_after_a_read(), context_ends_with_its_objects();
    if (limit(CL_DEVICE_EXECUTION_CAPABILITIES) & CL_EXEC_NATIVE_KERNEL) CASE("", "") native_kernel();
    /* Intel's runtime refuses a handle after its last release, even if another object keeps it alive. */
    if (!strstr(platform_name(platform_at(0)), "Intel")) CASE("", "") released_in_flight();
}
