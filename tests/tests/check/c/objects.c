#include "cases.h"

static void CL_CALLBACK on_event(cl_event event, cl_int status, void *data) {}

static void contexts_and_queues(void) {
    cl_context_properties platform = (cl_context_properties)platform_at(0);
    CASE("invalid-value", "clCreateContext: num_devices is 0") clCreateContext(NULL, PICK(1, 0), PICK(&device, NULL), NULL, NULL, NULL);
    CASE("invalid-value", "device_type is 0x0, which names no type") clGetDeviceIDs(platform_at(0), PICK(CL_DEVICE_TYPE_ALL, 0), 0, NULL, &(cl_uint){0});
    CASE("bad-pointer", "devices and num_devices are both NULL") clGetDeviceIDs(platform_at(0), CL_DEVICE_TYPE_CUSTOM, 0, NULL, PICK(&(cl_uint){0}, NULL));
    CASE("bad-pointer", "num_entries is 0, but platforms is not NULL") clGetPlatformIDs(PICK(1, 0), &(cl_platform_id){0}, NULL);
    CASE("bad-pointer", "user_data is given, but pfn_notify is NULL") clCreateContext(NULL, 1, &device, NULL, PICK(NULL, numbers), NULL);
    CASE("invalid-property", "properties has CL_CONTEXT_PLATFORM twice") {
        clCreateContext((cl_context_properties[]){CL_CONTEXT_PLATFORM, platform, PICK(0, CL_CONTEXT_PLATFORM), platform, 0}, 1, &device, NULL, NULL, NULL);
    }
    CASE("call-refused", "which has the properties…0x7654") {
        clCreateContext((cl_context_properties[]){CL_CONTEXT_PLATFORM, platform, PICK(0, 0x7654), 1, 0}, 1, &device, NULL, NULL, NULL);
    }
    CASE("invalid-flags", "CL_QUEUE_ON_DEVICE needs CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE") {
        clCreateCommandQueueWithProperties(context, device, (cl_queue_properties[]){CL_QUEUE_PROPERTIES, PICK(0, CL_QUEUE_ON_DEVICE), 0}, NULL);
    }
    CASE("invalid-property", "CL_QUEUE_SIZE is only for a queue with CL_QUEUE_ON_DEVICE") {
        clCreateCommandQueueWithProperties(context, device, (cl_queue_properties[]){PICK(0, CL_QUEUE_SIZE), 64, 0}, NULL);
    }
    CASE("context-mismatch", "belongs to context2, but queue1 to context1…context2 was created at context_on") {
        fill(queue, clCreateBuffer(PICK(context, other_context), 0, BYTES, NULL, NULL), 0, BYTES, NO_EVENTS);
    }
    CASE("context-mismatch", "clWaitForEvents: event…belongs to context2") {
        cl_event list[] = {gate, clCreateUserEvent(PICK(context, other_context), NULL)};
        clSetUserEventStatus(list[0], CL_COMPLETE), clSetUserEventStatus(list[1], CL_COMPLETE), clWaitForEvents(2, list);
    }
    CASE("context-mismatch", "clSetKernelArg: mem…belongs to context2, but kernel") set(scale, 0, clCreateBuffer(PICK(context, other_context), 0, BYTES, NULL, NULL));
    CASE("invalid-value", "filter_mode is CL_ADDRESS_CLAMP, and not") clCreateSampler(context, CL_FALSE, CL_ADDRESS_CLAMP, PICK(CL_FILTER_NEAREST, CL_ADDRESS_CLAMP), NULL);
}

#define split(room, ...) clCreateSubDevices(device, (cl_device_partition_property[]){__VA_ARGS__, 0}, room, (cl_device_id[1024]){0}, NULL)

static void sub_devices(void) {
    cl_long units = limit(CL_DEVICE_MAX_COMPUTE_UNITS);
    CASE("unsupported", "the device cannot be split with 0x7654") PICK(0, split(9, 0x7654, 1));
    if (!limit(CL_DEVICE_PARTITION_MAX_SUB_DEVICES)) return;
    CASE("partition", "properties is empty") split(1, PICK(CL_DEVICE_PARTITION_EQUALLY, 0), units);
    CASE("partition", "CL_DEVICE_PARTITION_EQUALLY is followed by 0") split(1, CL_DEVICE_PARTITION_EQUALLY, PICK(units, 0));
    CASE("partition", "CL_DEVICE_PARTITION_EQUALLY takes one value") split(1, CL_DEVICE_PARTITION_EQUALLY, units, PICK(0, CL_DEVICE_PARTITION_BY_COUNTS), 1, 0);
    CASE("partition", "compute units, but CL_DEVICE_MAX_COMPUTE_UNITS is") split(2, CL_DEVICE_PARTITION_BY_COUNTS, units, is_wrong, 0);
    CASE("partition", "a sub-device is to have -1 compute units") split(1, CL_DEVICE_PARTITION_BY_COUNTS, PICK(1, -1), 0);
    CASE("unsupported", "each sub-device is to have") split(1, CL_DEVICE_PARTITION_EQUALLY, units + is_wrong);
    CASE("query-size", "but this makes…sub-device") split(units - is_wrong, CL_DEVICE_PARTITION_EQUALLY, 1);
}

static void buffers(void) {
    size_t alignment = limit(CL_DEVICE_MEM_BASE_ADDR_ALIGN) / 8;
    CASE("buffer-size", "clCreateBuffer: size is 0") clCreateBuffer(context, 0, PICK(1, 0), NULL, NULL);
    CASE("buffer-size", "but CL_DEVICE_MAX_MEM_ALLOC_SIZE is") clReleaseMemObject(clCreateBuffer(context, 0, PICK(1, limit(CL_DEVICE_MAX_MEM_ALLOC_SIZE) + 1), NULL, NULL) ?: a);
    CASE("invalid-flags", "flags has CL_MEM_WRITE_ONLY|CL_MEM_READ_ONLY, which exclude each other") clCreateBuffer(context, CL_MEM_READ_ONLY | PICK(0, CL_MEM_WRITE_ONLY), 4, NULL, NULL);
    CASE("invalid-flags", "CL_MEM_USE_HOST_PTR|CL_MEM_COPY_HOST_PTR, which exclude") clCreateBuffer(context, CL_MEM_COPY_HOST_PTR | PICK(CL_MEM_ALLOC_HOST_PTR, CL_MEM_USE_HOST_PTR), 4, numbers, NULL);
    CASE("call-refused", "0x800000000000, and the driver may not know all of those bits") clCreateBuffer(context, PICK(0, 1ULL << 47), 4, NULL, NULL);
    CASE("host-pointer", "host_ptr is given, but flags has neither") clCreateBuffer(context, PICK(CL_MEM_COPY_HOST_PTR, 0), 4, numbers, NULL);
    CASE("host-pointer", "flags has CL_MEM_USE_HOST_PTR, but host_ptr is NULL") clCreateBuffer(context, CL_MEM_USE_HOST_PTR, 4, PICK(numbers, NULL), NULL);
    CASE("sub-buffer", "the region has 257 bytes from 0 on, but mem… has 256 bytes") part_of(a, 0, 0, PICK(BYTES, BYTES + 1));
    CASE("sub-buffer", "the region's size is 0") part_of(a, 0, 0, PICK(1, 0));
    CASE("sub-buffer", "is a sub-buffer itself") part_of(PICK(a, part_of(a, 0, 0, 8)), 0, 0, 4);
    CASE("sub-buffer-alignment", "the origin, 4, is not a multiple of the") part_of(filled(0, 2 * alignment), 0, PICK(alignment, 4), 4);
    CASE("invalid-flags", "flags has CL_MEM_READ_WRITE, but mem… is CL_MEM_READ_ONLY") part_of(filled(CL_MEM_READ_ONLY, 8), PICK(CL_MEM_READ_ONLY, CL_MEM_READ_WRITE), 0, 4);
    CASE("invalid-flags", "flags has CL_MEM_HOST_WRITE_ONLY, but mem… is CL_MEM_HOST_READ_ONLY") part_of(filled(CL_MEM_HOST_READ_ONLY, 8), PICK(CL_MEM_HOST_NO_ACCESS, CL_MEM_HOST_WRITE_ONLY), 0, 4);
    CASE("invalid-flags", "CL_MEM_ALLOC_HOST_PTR, which an object made from mem… can only inherit") part_of(a, PICK(0, CL_MEM_ALLOC_HOST_PTR), 0, 4);
    CASE("bad-pointer", "buffer_create_info is NULL") clCreateSubBuffer(a, 0, CL_BUFFER_CREATE_TYPE_REGION, PICK((&(cl_buffer_region){0, 4}), NULL), NULL);
}

static void images(void) {
    CASE("image-format", "there is no format CL_UNSIGNED_INT8 with CL_RGBA") clCreateImage(context, 0, PICK(&RGBA, (&(cl_image_format){CL_UNSIGNED_INT8, CL_RGBA})), PLANE(), NULL, NULL);
    CASE("image-format", "there is no format CL_RGBA with CL_UNORM_SHORT_565") clCreateImage(context, 0, &(cl_image_format){CL_RGBA, PICK(CL_FLOAT, CL_UNORM_SHORT_565)}, PLANE(), NULL, NULL);
    CASE("unsupported", "no device has images of CL_sBGRA with CL_UNORM_INT8") clCreateImage(context, 0, PICK(&RGBA, (&(cl_image_format){CL_sBGRA, CL_UNORM_INT8})), PLANE(), NULL, NULL);
    CASE("image-size", "the height is 0") clCreateImage2D(context, 0, &RGBA, 8, PICK(8, 0), 0, NULL, NULL);
    CASE("image-size", "but CL_DEVICE_IMAGE2D_MAX_WIDTH is") clCreateImage2D(context, 0, &RGBA, limit(CL_DEVICE_IMAGE2D_MAX_WIDTH) + is_wrong, 1, 0, NULL, NULL);
    CASE("image-size", "the image takes 260 bytes, but mem… has 256") clCreateImage(context, 0, &RGBA, &(cl_image_desc){CL_MEM_OBJECT_IMAGE1D_BUFFER, ITEMS + is_wrong, .buffer = a}, NULL, NULL);
    CASE("invalid-value", "image_type is CL_MEM_OBJECT_BUFFER, which is no type of image") clCreateImage(context, 0, &RGBA, &(cl_image_desc){PICK(CL_MEM_OBJECT_IMAGE1D, CL_MEM_OBJECT_BUFFER), 8}, NULL, NULL);
    CASE("pitch", "the row pitch is 32, but with no host_ptr it must be 0") clCreateImage(context, 0, &RGBA, PLANE(.image_row_pitch = PICK(0, 32)), NULL, NULL);
    CASE("pitch", "the row pitch is 8, but a row of 8 pixels takes 32 bytes") clCreateImage(context, CL_MEM_COPY_HOST_PTR, &RGBA, PLANE(.image_row_pitch = PICK(32, 8)), numbers, NULL);
    CASE("pitch", "the row pitch, 34, is not a multiple of a pixel's 4 bytes") clCreateImage(context, CL_MEM_COPY_HOST_PTR, &RGBA, PLANE(.image_row_pitch = PICK(36, 34)), numbers, NULL);
    CASE("pitch", "the slice pitch is 256, but with no host_ptr it must be 0") clCreateImage3D(context, 0, &RGBA, 8, 8, 2, 0, PICK(0, 256), NULL, NULL);
    CASE("pitch", "the slice pitch, 260, is not a multiple of the row pitch, 32") clCreateImage3D(context, CL_MEM_COPY_HOST_PTR, &RGBA, 8, 8, 2, 0, PICK(288, 260), numbers, NULL);
    CASE("image-size", "the depth is 1") clCreateImage3D(context, 0, &RGBA, 8, 8, PICK(2, 1), 0, 0, NULL, NULL);
    CASE("invalid-value", "num_mip_levels is 2, but without cl_khr_mipmap_image") clCreateImage(context, 0, &RGBA, PLANE(.num_mip_levels = PICK(0, 2)), NULL, NULL);
    CASE("invalid-value", "num_samples is 4") clCreateImage(context, 0, &RGBA, PLANE(.num_samples = PICK(0, 4)), NULL, NULL);
#define ROW(type, source) (&(cl_image_desc){type, 8, .buffer = source})
    CASE("host-pointer", "host_ptr is given") clCreateImage(context, 0, &RGBA, ROW(CL_MEM_OBJECT_IMAGE1D_BUFFER, a), PICK(NULL, numbers), NULL);
    CASE("image-source", "a 1D image cannot be made from a buffer without") clCreateImage(context, 0, &RGBA, ROW(PICK(CL_MEM_OBJECT_IMAGE1D_BUFFER, CL_MEM_OBJECT_IMAGE1D), a), NULL, NULL);
    CASE("image-source", "a 1D image buffer cannot be made from mem…, a 2D image") clCreateImage(context, 0, &RGBA, ROW(CL_MEM_OBJECT_IMAGE1D_BUFFER, PICK(a, picture(0))), NULL, NULL);
    CASE("image-source", "the size is [8, 8], but that of mem… is [8, 4]") {
        clCreateImage(context, 0, &RGBA, PLANE(.buffer = PICK(NULL, clCreateImage2D(context, 0, &RGBA, 8, 4, 0, NULL, NULL))), NULL, NULL);
    }
    CASE("image-source", "the channels are CL_FLOAT, but those of mem… are CL_UNSIGNED_INT8") clCreateImage(context, 0, &(cl_image_format){CL_RGBA, CL_FLOAT}, PLANE(.buffer = PICK(NULL, picture(0))), NULL, NULL);
    CASE("image-source", "CL_BGRA cannot show the pixels of mem…, which is CL_RGBA") clCreateImage(context, 0, PICK(&RGBA, (&(cl_image_format){CL_BGRA, CL_UNSIGNED_INT8})), PLANE(.buffer = PICK(NULL, picture(0))), NULL, NULL);
    CASE("bad-pointer", "image_format is NULL") clCreateImage(context, 0, PICK(&RGBA, NULL), PLANE(), NULL, NULL);
}

static void programs(void) {
    const char *simple = "kernel void k(void) {}";
    CASE("invalid-value", "count is 0") clCreateProgramWithSource(context, PICK(1, 0), &simple, NULL, NULL);
    CASE("bad-pointer", "strings[1] is NULL") clCreateProgramWithSource(context, 2, (const char *[]){simple, PICK("", NULL)}, NULL, NULL);
    CASE("build-failed", "does not compile…build log for…undeclared") clBuildProgram(program_from(PICK(simple, "kernel void k(void) { oops = 1; }")), 0, NULL, NULL, NULL, NULL);
    if (is_pocl) CASE("build-options", "refuses the options \"-cl-fastest\"") clBuildProgram(program_from(simple), 0, NULL, PICK(NULL, "-cl-fastest"), NULL, NULL);
    CASE("program-in-use", "still has 1 kernel") {
        cl_program own = program_from(simple);
        clBuildProgram(own, 0, NULL, NULL, NULL, NULL);
        cl_kernel kernel = clCreateKernel(own, "k", NULL);
        if (!is_wrong) clReleaseKernel(kernel);
        clBuildProgram(own, 0, NULL, NULL, NULL, NULL);
    }
    CASE("not-built", "has not been built for") clCreateKernel(PICK(program, program_from(SOURCE)), "scale", NULL);
    CASE("kernel-name", "program1 has no kernel \"Scale\"; it has …poke") clCreateKernel(program, PICK("scale", "Scale"), NULL);
    CASE("bad-pointer", "kernel_name is NULL") clCreateKernel(program, PICK("scale", NULL), NULL);
    CASE("query-size", "num_kernels is 2, but program1 has 8 kernels") clCreateKernelsInProgram(program, PICK(8, 2), (cl_kernel[8]){0}, NULL);
    if (is_pocl) CASE("invalid-binary", "does not accept the binary") {
        cl_program own = program_from(simple);
        size_t size;
        clBuildProgram(own, 0, NULL, NULL, NULL, NULL), clGetProgramInfo(own, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL);
        unsigned char *binary = malloc(size);
        clGetProgramInfo(own, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL);
        binary[0] += is_wrong;
        clCreateProgramWithBinary(context, 1, &device, &size, (const unsigned char **)&binary, NULL, NULL);
    }
}

static void events_and_queries(void) {
    cl_ulong answer[64];
    CASE("user-event", "has been set already, to 0") for (int i = 0; i <= is_wrong; i++) clSetUserEventStatus(gate, CL_COMPLETE);
    CASE("user-event", "the status is 1, but it must be CL_COMPLETE or negative") clSetUserEventStatus(gate, PICK(-1, CL_RUNNING));
    CASE("user-event", "is a command's event") fill(queue, a, 0, 4, 0, NULL, &event), clFinish(queue), clSetUserEventStatus(PICK(gate, event), CL_COMPLETE);
    CASE("invalid-value", "command_exec_callback_type is 3") clSetEventCallback(gate, PICK(CL_COMPLETE, CL_QUEUED), on_event, NULL);
    CASE("bad-pointer", "pfn_notify is NULL") clSetEventCallback(gate, CL_COMPLETE, PICK(on_event, NULL), NULL);
    CASE("bad-pointer", "event_wait_list is NULL, but num_events_in_wait_list is 1") read_all(queue, a, is_wrong, NULL, NULL);
    CASE("bad-pointer", "num_events_in_wait_list is 0, but event_wait_list is not NULL") read_all(queue, a, 0, PICK(NULL, &gate), NULL);
    CASE("event-failed", "has ended with CL_OUT_OF_RESOURCES") clSetUserEventStatus(gate, PICK(CL_COMPLETE, CL_OUT_OF_RESOURCES)), clWaitForEvents(1, &gate);
    cl_command_queue timed = clCreateCommandQueue(context, device, CL_QUEUE_PROFILING_ENABLE, NULL);
    CASE("profiling", "is from queue1, which lacks CL_QUEUE_PROFILING_ENABLE") {
        fill(PICK(timed, queue), a, 0, 4, 0, NULL, &event), clWaitForEvents(1, &event);
        clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, 8, answer, NULL);
    }
    CASE("profiling", "had not ended yet") {
        fill(timed, a, 0, 4, 1, &gate, &event);
        if (!is_wrong) clSetUserEventStatus(gate, CL_COMPLETE), clFinish(timed);
        clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, 8, answer, NULL);
        if (is_wrong) clSetUserEventStatus(gate, CL_COMPLETE), clFinish(timed);
    }
    CASE("query-size", "the answer to CL_DEVICE_GLOBAL_MEM_SIZE takes 8 bytes, but param_value_size is 4") clGetDeviceInfo(device, CL_DEVICE_GLOBAL_MEM_SIZE, PICK(8, 4), answer, NULL);
    CASE("query-size", "CL_MEM_FLAGS takes 8 bytes") clGetMemObjectInfo(a, CL_MEM_FLAGS, PICK(8, 4), answer, NULL);
    CASE("query-unknown", "no answer to 0x7654") clGetDeviceInfo(device, PICK(CL_DEVICE_TYPE, 0x7654), 8, answer, NULL);
    CASE("invalid-value", "CL_DEVICE_NAME is not a query of this function") clGetPlatformInfo(platform_at(0), PICK(CL_PLATFORM_NAME, CL_DEVICE_NAME), sizeof answer, answer, NULL);
}

static void cases(void) { contexts_and_queues(), sub_devices(), buffers(), images(), programs(), events_and_queries(); }
