/* A layer that gives PoCL what other drivers have: each feature that the variable PRETEND names. */
#include "fake.h"

static void *const *target;
static void *table[SLOTS];
#define BENEATH(function) ((__typeof__(&function))target[SLOT_##function])
#define HAS(feature) strstr(getenv("PRETEND"), feature)
#define QUERY cl_uint query, size_t size, void *value, size_t *size_ret
#define GIVE(...) answer(&(__VA_ARGS__), sizeof(__VA_ARGS__), size, value, size_ret)
#define EVENTS cl_uint waits, const cl_event *list, cl_event *event

static cl_int platform_info(cl_platform_id platform, QUERY) {
    if (query == CL_PLATFORM_VERSION && HAS("3.1")) return GIVE("OpenCL 3.1 ");
    if (query == CL_PLATFORM_VERSION && HAS("1.2")) return GIVE("OpenCL 1.2 ");
    return BENEATH(clGetPlatformInfo)(platform, query, size, value, size_ret);
}

static cl_int device_info(cl_device_id device, QUERY) {
    if (query == CL_DEVICE_EXTENSIONS) return answer(getenv("PRETEND"), strlen(getenv("PRETEND")) + 1, size, value, size_ret);
    if (query == CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT && HAS("uneven")) return GIVE((cl_bool){CL_TRUE});
    if (query == CL_DEVICE_SVM_CAPABILITIES && HAS("system")) return GIVE((cl_ulong){15});
    if (query == CL_DEVICE_MAX_MEM_ALLOC_SIZE && HAS("small")) return GIVE((cl_ulong){1 << 20});
    if ((query == CL_DEVICE_IMAGE_PITCH_ALIGNMENT || query == CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT) && HAS("planes")) return GIVE((cl_uint){8});
    return BENEATH(clGetDeviceInfo)(device, query, size, value, size_ret);
}

static cl_int set_argument(cl_kernel kernel, cl_uint index, size_t size, const void *value) {
    return BENEATH(clSetKernelArg)(kernel, index, HAS("3.1") && !size ? 1 : size, value);
}

/* It takes any options, and with "refusing" none. */
static cl_int build(cl_program program, cl_uint count, const cl_device_id *devices, const char *options, void *notify, void *data) {
    if (HAS("refusing") && !strstr(options, "-DQ=1")) return CL_INVALID_BUILD_OPTIONS;
    return BENEATH(clBuildProgram)(program, count, devices, strstr(options, "-cl-kernel-arg-info") ? "-cl-kernel-arg-info" : "", notify, data);
}

static cl_int launch(cl_command_queue queue, cl_kernel kernel, cl_uint count, size_t *offset, size_t *global, size_t *local, EVENTS) {
    return BENEATH(clEnqueueNDRangeKernel)(queue, kernel, count, offset, global, HAS("refusing") ? local : NULL, waits, list, event);
}

static cl_context owner;

static cl_command_queue make_queue(cl_context context, cl_device_id device, cl_ulong flags, cl_int *status) {
    return BENEATH(clCreateCommandQueue)(owner = context, device, flags & ~CL_QUEUE_THREAD_LOCAL_EXEC_ENABLE_INTEL, status);
}

static cl_int write_to(cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t offset, size_t size, void *from, EVENTS) {
    return BENEATH(clEnqueueWriteBuffer)(queue, buffer, blocks || HAS("local_thread"), offset, size, from, waits, list, event);
}

/* The flag is Intel's for allocations of any size. */
static void *allocate(cl_context context, cl_ulong flags, size_t size, cl_uint alignment) {
    return BENEATH(clSVMAlloc)(context, flags & ~(1 << 23), size, alignment);
}

static cl_mem make_image(cl_context context, cl_ulong flags, void *format, void *shape, void *host, cl_int *status) {
    if (!HAS("planes")) return BENEATH(clCreateImage)(context, flags, format, shape, host, status);
    return *status = CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, NULL;
}

/* With "late", an event's status lags behind the waits. */
static cl_int event_info(cl_event event, QUERY) {
    if (query == CL_EVENT_COMMAND_EXECUTION_STATUS && HAS("late")) return GIVE((cl_int){CL_RUNNING});
    return BENEATH(clGetEventInfo)(event, query, size, value, size_ret);
}

static cl_int times(cl_event event, QUERY) {
    return HAS("late") ? CL_PROFILING_INFO_NOT_AVAILABLE : BENEATH(clGetEventProfilingInfo)(event, query, size, value, size_ret);
}

/* Whatever it is asked, it answers with the context of the latest queue. */
static cl_int give_context(void *object, QUERY) { return GIVE(owner); }
static void *make_semaphore(cl_context context, void *properties, cl_int *status) { return *status = CL_SUCCESS, calloc(8, 1); }

static void *find(cl_platform_id platform, const char *name) {
    if (!strcmp(name, "clGetCommandBufferInfoKHR") || !strcmp(name, "clGetSemaphoreInfoKHR")) return give_context;
    if (!strcmp(name, "clCreateSemaphoreWithPropertiesKHR")) return make_semaphore;
    return BENEATH(clGetExtensionFunctionAddressForPlatform)(platform, name);
}

EXPORT cl_int clGetLayerInfo(QUERY) { return query == 0x4240 ? GIVE((cl_uint){100}) : CL_INVALID_VALUE; }

EXPORT cl_int clInitLayer(cl_uint count, void *const *beneath, cl_uint *slots, void ***own) {
    table[SLOT_clGetPlatformInfo] = platform_info;
    table[SLOT_clGetDeviceInfo] = device_info;
    table[SLOT_clSetKernelArg] = set_argument;
    table[SLOT_clBuildProgram] = build;
    table[SLOT_clEnqueueNDRangeKernel] = launch;
    table[SLOT_clCreateCommandQueue] = make_queue;
    table[SLOT_clEnqueueWriteBuffer] = write_to;
    table[SLOT_clSVMAlloc] = allocate;
    table[SLOT_clCreateImage] = make_image;
    table[SLOT_clGetEventInfo] = event_info;
    table[SLOT_clGetEventProfilingInfo] = times;
    table[SLOT_clGetExtensionFunctionAddressForPlatform] = find;
    target = beneath, *slots = SLOTS, *own = table;
    return CL_SUCCESS;
}
