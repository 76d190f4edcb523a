/* A device of eight compute units, whose calls and commands take time on the program's
 * simulated_clock.h. A kernel's second argument is its work. Two launches of one group each, on
 * different queues, run side by side. */
static int succeed(void);
#define ON_PLATFORM_EXTENSION if (IS("clSetKernelArgMemPointerINTEL")) return succeed
#include "fake_driver.c"
#include "fake_objects.c"

enum { US = 1000, UNITS = 8, LATENCY = 10 * US };
extern uint64_t simulated_ns;
static uint64_t idle_from, work;

struct command {
    struct counted counted;
    cl_ulong start, end;
};

static cl_int finish(void *queue) {
    if (simulated_ns < idle_from) simulated_ns = idle_from + LATENCY;
    return CL_SUCCESS;
}

static cl_int enqueue(struct object *queue, uint64_t time, int is_blocking, struct command **event) {
    simulated_ns += 5 * US;
    uint64_t start = idle_from > simulated_ns + LATENCY ? idle_from : simulated_ns + LATENCY;
    idle_from = start + time;
    if (event) *(*event = malloc(sizeof **event)) = (struct command){{*queue, 1, queue}, start, idle_from};
    return is_blocking ? finish(queue) : CL_SUCCESS;
}

static cl_int launch(void *queue, void *kernel, cl_uint n, void *offset, size_t *global, size_t *local, cl_uint waits, void *list, void *event) {
    if (waits && !list) return CL_INVALID_EVENT_WAIT_LIST;
    size_t groups = *global / (local ? *local : 1);
    static struct { void *queue; uint64_t start; } lone;
    if (groups == 1 && lone.queue && lone.queue != queue) idle_from = lone.start, lone.queue = NULL;
    else lone.queue = groups == 1 ? queue : NULL, lone.start = idle_from;
    return enqueue(queue, work / (groups < UNITS ? groups : UNITS), 0, event);
}

static cl_int transfer(void *queue, void *buffer, cl_bool is_blocking, size_t offset, size_t size, void *host, cl_uint waits, void *list, void *event) {
    return enqueue(queue, US + size / 10, is_blocking, event);
}

static cl_int status_of(struct command *event, cl_uint query, size_t size, void *value, size_t *size_ret) {
    if (query != CL_EVENT_COMMAND_EXECUTION_STATUS) return event_info(&event->counted, query, size, value, size_ret);
    return VALUE_ANSWER((cl_int){event->end <= simulated_ns ? CL_COMPLETE : CL_QUEUED});
}

static cl_int times_of(struct command *event, cl_uint query, size_t size, void *value, size_t *size_ret) {
    return VALUE_ANSWER((cl_ulong){query == CL_PROFILING_COMMAND_END ? event->end : event->start});
}

static cl_int set_argument(void *kernel, cl_uint index, size_t size, int *value) {
    if (index == 1) work = (uint64_t)*value * US;
    return CL_SUCCESS;
}

static cl_int units(void *device, cl_uint query, size_t size, void *value, size_t *size_ret) {
    if (query == CL_DEVICE_SVM_CAPABILITIES) return VALUE_ANSWER((cl_ulong){CL_DEVICE_SVM_FINE_GRAIN_SYSTEM});
    return query == CL_DEVICE_MAX_COMPUTE_UNITS ? VALUE_ANSWER((cl_uint){UNITS}) : device_info(device, query, size, value, size_ret);
}

static cl_int program_info(void *program, cl_uint query) {
    if (query == CL_PROGRAM_BINARY_SIZES) simulated_ns += 3000 * US;
    return query == CL_PROGRAM_KERNEL_NAMES || query == CL_PROGRAM_DEVICES ? CL_INVALID_VALUE : CL_SUCCESS;
}

static cl_int build(void) { return simulated_ns += 2000 * US, CL_SUCCESS; }
static void *slow_kernel(void *program, char *name, cl_int *error) { return simulated_ns += 20 * US, make(program, error); }
static void *slow_buffer(void *context, cl_ulong flags, size_t size, void *host, cl_int *error) { return simulated_ns += 20 * US, make(context, error); }
static void *allocate(void *context, cl_ulong flags, size_t size) { return malloc(size); }
static cl_int succeed(void) { return CL_SUCCESS; }
static cl_int refuse(void) { return CL_INVALID_VALUE; }

__attribute__((constructor(400))) static void add_time(void) {
    behaviour[SLOT_clFinish] = finish;
    behaviour[SLOT_clEnqueueNDRangeKernel] = launch;
    behaviour[SLOT_clEnqueueReadBuffer] = behaviour[SLOT_clEnqueueWriteBuffer] = transfer;
    behaviour[SLOT_clGetEventInfo] = status_of;
    behaviour[SLOT_clGetEventProfilingInfo] = times_of;
    behaviour[SLOT_clSetKernelArg] = set_argument;
    behaviour[SLOT_clGetDeviceInfo] = units;
    behaviour[SLOT_clGetProgramInfo] = program_info;
    behaviour[SLOT_clBuildProgram] = behaviour[SLOT_clCompileProgram] = build;
    behaviour[SLOT_clSetProgramSpecializationConstant] = succeed;
    behaviour[SLOT_clSetKernelArgSVMPointer] = behaviour[SLOT_clSetKernelExecInfo] = succeed;
    behaviour[SLOT_clSVMAlloc] = allocate;
    behaviour[SLOT_clGetKernelSubGroupInfo] = refuse;
    behaviour[SLOT_clCreateKernel] = slow_kernel;
    behaviour[SLOT_clCreateBuffer] = slow_buffer;
}
