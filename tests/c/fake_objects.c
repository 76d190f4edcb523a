/* Follows fake_driver.c, and gives it counted objects and commands that are done at once. Its
 * clock is far from the host's, every command takes 1500 ns, and any kernel name will do. */
#include <time.h>

struct counted {
    struct object object;
    int references;
    void *parent;
    cl_ulong queued;
};

static void *make(struct object *parent, cl_int *error) {
    struct counted *made = calloc(1, sizeof *made);
    *made = (struct counted){.object = *parent, .references = 1, .parent = parent};
    if (error) *error = CL_SUCCESS;
    return made;
}

static cl_int retain(struct counted *object) { return __atomic_add_fetch(&object->references, 1, __ATOMIC_SEQ_CST), 0; }

static cl_int release(struct counted *object) {
    if (__atomic_sub_fetch(&object->references, 1, __ATOMIC_SEQ_CST) == 0) free(object);
    return CL_SUCCESS;
}

static void *make_queue(void *context, void *device, cl_ulong flags, cl_int *error) { return make(context, error); }
static void *make_program(void *context, cl_uint n, void *texts, void *sizes, cl_int *error) { return make(context, error); }
static void *make_kernel(void *program, char *name, cl_int *error) { return make(program, error); }
static void *make_buffer(void *context, cl_ulong flags, size_t size, void *host, cl_int *error) { return make(context, error); }

static cl_int run(void *queue, void *kernel, cl_uint n, void *offset, void *global, void *local, cl_uint waits, void *list, struct counted **event) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    if (event) (*event = make(queue, NULL))->queued = (now.tv_sec + 1000000ull) * 1000000000 + now.tv_nsec;
    return CL_SUCCESS;
}

static cl_int event_info(struct counted *event, cl_uint query, size_t size, void *value, size_t *size_ret) {
    return query == CL_EVENT_COMMAND_QUEUE ? VALUE_ANSWER(event->parent) : VALUE_ANSWER((cl_int){CL_COMPLETE});
}

static cl_int profile(struct counted *event, cl_uint query, size_t size, void *value, size_t *size_ret) {
    return VALUE_ANSWER((cl_ulong){event->queued + (query == CL_PROFILING_COMMAND_END) * 1500});
}

static cl_int set_errno(void *queue) { return errno = EDOM, CL_SUCCESS; }

EXPORT cl_int (*on_flush)(void *queue);
static cl_int flush(void *queue) { return on_flush ? on_flush(queue) : CL_SUCCESS; }

__attribute__((constructor(300))) static void add_objects(void) {
    behaviour[SLOT_clCreateCommandQueue] = make_queue;
    behaviour[SLOT_clCreateProgramWithSource] = make_program;
    behaviour[SLOT_clCreateKernel] = make_kernel;
    behaviour[SLOT_clCreateBuffer] = make_buffer;
    behaviour[SLOT_clEnqueueNDRangeKernel] = run;
    behaviour[SLOT_clGetEventInfo] = event_info;
    behaviour[SLOT_clGetEventProfilingInfo] = profile;
    behaviour[SLOT_clFlush] = flush;
    behaviour[SLOT_clFinish] = set_errno;
    behaviour[SLOT_clReleaseCommandQueue] = release;
    behaviour[SLOT_clRetainEvent] = behaviour[SLOT_clRetainMemObject] = retain;
    behaviour[SLOT_clReleaseEvent] = behaviour[SLOT_clReleaseMemObject] = release;
}
