/* Follows fake_driver.c. Its buffers have bytes, and its kernels take three arguments and do nothing.
   A command's work is done at once, but its event is complete only after the next clFinish. */
struct counted {
    struct object object;
    int references, owns_bytes;
    char *bytes;
    long finishes;
    struct counted *parent;
    struct destructor { void (*call)(void *, void *), *memory, *data; } destructor;
};
static long finishes;

/* As on NVIDIA's driver, a destructor comes late, when a new object may have the old one's address. */
static struct destructor late[16];
static int late_count;
static struct counted *spare[16];
static int spare_count;

static struct counted *make(void *like, cl_int *error) {
    struct counted *made = spare_count ? spare[--spare_count] : malloc(sizeof *made);
    *made = (struct counted){.object = *(struct object *)like, .references = 1, .finishes = finishes};
    if (error) *error = CL_SUCCESS;
    return made;
}

static cl_int retain(struct counted *object) { return object->references++, CL_SUCCESS; }

static cl_int release(struct counted *object) {
    if (--object->references > 0) return CL_SUCCESS;
    if (object->parent) release(object->parent);
    if (object->owns_bytes) free(object->bytes);
    if (object->destructor.call) late[late_count++] = object->destructor, spare[spare_count++] = object;
    else free(object);
    return CL_SUCCESS;
}

static cl_int on_destroy(struct counted *object, void *call, void *data) { return object->destructor = (struct destructor){call, object, data}, CL_SUCCESS; }

static void *make_queue(void *context, void *device, cl_ulong flags, cl_int *error) { return make(context, error); }
static void *make_program(void *context, cl_uint n, void *texts, void *sizes, cl_int *error) { return make(context, error); }
static void *make_kernel(void *program, char *name, cl_int *error) { return make(program, error); }
static cl_int make_kernels(void *program, cl_uint room, void **kernels, cl_uint *count) {
    if (kernels) *kernels = make(program, NULL);
    return *count = 1, CL_SUCCESS;
}

static void *make_buffer(void *context, cl_ulong flags, size_t size, void *host, cl_int *error) {
    struct counted *buffer = make(context, error);
    buffer->bytes = calloc(size, buffer->owns_bytes = 1);
    if (host) memcpy(buffer->bytes, host, size);
    return buffer;
}

static void *make_part(struct counted *whole, cl_ulong flags, cl_uint type, cl_buffer_region *region, cl_int *error) {
    struct counted *part = make(whole, error);
    return retain(part->parent = whole), part->bytes = whole->bytes + region->origin, part;
}

static cl_int enqueued(void *queue, void **event) {
    if (event) *event = make(queue, NULL);
    return CL_SUCCESS;
}

#define EVENTS cl_uint waits, void *list, void **event

static cl_int fill(void *queue, struct counted *buffer, char *pattern, size_t period, size_t at, size_t size, EVENTS) {
    for (size_t i = 0; i < size; i++) buffer->bytes[at + i] = pattern[i % period];
    return enqueued(queue, event);
}

/* Once Intel's CPU runtime has shut down, it does nothing and calls that success. */
static cl_int read_from(void *queue, struct counted *buffer, cl_bool waits_for_it, size_t at, size_t size, void *to, EVENTS) {
    if (getenv("SHUT_DOWN")) return enqueued(queue, event);
    return memcpy(to, buffer->bytes + at, size), enqueued(queue, event);
}

static cl_int write_to(void *queue, struct counted *buffer, cl_bool waits_for_it, size_t at, size_t size, void *from, EVENTS) {
    return memcpy(buffer->bytes + at, from, size), enqueued(queue, event);
}

static void *map(void *queue, struct counted *buffer, cl_bool waits_for_it, cl_ulong flags, size_t at, size_t size, EVENTS, cl_int *error) {
    return *error = enqueued(queue, event), buffer->bytes + at;
}

static cl_int unmap(void *queue, void *buffer, void *bytes, EVENTS) { return enqueued(queue, event); }

/* The program chooses the status with the variable LAUNCH_STATUS. */
static cl_int launch(void *queue, void *kernel, cl_uint n, void *offset, void *global, void *local, EVENTS) {
    return getenv("LAUNCH_STATUS") ? atoi(getenv("LAUNCH_STATUS")) : enqueued(queue, event);
}

/* These two do as NVIDIA's driver has been seen to. */
static cl_int build(void *program, cl_uint n, void *devices, char *options, void *notify, void *data) {
    return options && strstr(options, "-cl-kernel-arg-info") ? CL_BUILD_PROGRAM_FAILURE : CL_SUCCESS;
}
static void *no_context_from_type(void *properties, cl_device_type type, void *notify, void *data, cl_int *error) {
    return *error = CL_INVALID_DEVICE_TYPE, NULL;
}

static cl_int finish(void *queue) {
    while (late_count) {
        struct destructor next = late[--late_count];
        next.call(next.memory, next.data);
    }
    return finishes++, CL_SUCCESS;
}

#define QUERY cl_uint query, size_t size, void *value, size_t *size_ret
static cl_int event_info(struct counted *event, QUERY) {
    return getenv("SHUT_DOWN") ? CL_SUCCESS : VALUE_ANSWER((cl_int){event->finishes < finishes ? CL_COMPLETE : CL_QUEUED});
}
static cl_int buffer_info(struct counted *buffer, QUERY) { return VALUE_ANSWER((size_t){buffer->parent ? buffer->bytes - buffer->parent->bytes : 0}); }
static cl_int kernel_info(void *kernel, QUERY) { return query == CL_KERNEL_NUM_ARGS ? VALUE_ANSWER((cl_uint){3}) : TEXT_ANSWER("scale"); }
static cl_int more_device_info(void *device, QUERY) {
    int is_asked_by_cases = query == CL_DEVICE_SVM_CAPABILITIES || query == CL_DEVICE_QUEUE_PROPERTIES;
    return is_asked_by_cases ? VALUE_ANSWER((cl_ulong){0}) : device_info(device, query, size, value, size_ret);
}
static cl_int no_argument_info(void) { return CL_KERNEL_ARG_INFO_NOT_AVAILABLE; }

static cl_int group_info(void *kernel, void *device, QUERY) {
    return query == CL_KERNEL_WORK_GROUP_SIZE ? VALUE_ANSWER((size_t){256}) : CL_INVALID_VALUE;
}

/* A vendor's function that no header declares, and whose buffer begins as no other object does. */
static void *import_buffer(void *context) {
    static void *own_table[SLOTS];
    struct counted *buffer = make_buffer(context, 0, 64, NULL, NULL);
    return buffer->object.table = memcpy(own_table, table, sizeof table), buffer;
}

static void *vendor_function(void *platform, const char *name) { return IS("clImportBufferFAKE") ? import_buffer : NULL; }

__attribute__((constructor(300))) static void add_objects(void) {
    behaviour[SLOT_clCreateCommandQueue] = make_queue;
    behaviour[SLOT_clCreateProgramWithSource] = make_program;
    behaviour[SLOT_clBuildProgram] = build;
    behaviour[SLOT_clCreateContextFromType] = no_context_from_type;
    behaviour[SLOT_clCreateKernel] = make_kernel;
    behaviour[SLOT_clCreateBuffer] = make_buffer;
    behaviour[SLOT_clCreateSubBuffer] = make_part;
    behaviour[SLOT_clEnqueueFillBuffer] = fill;
    behaviour[SLOT_clEnqueueReadBuffer] = read_from;
    behaviour[SLOT_clEnqueueWriteBuffer] = write_to;
    behaviour[SLOT_clEnqueueMapBuffer] = map;
    behaviour[SLOT_clEnqueueUnmapMemObject] = unmap;
    behaviour[SLOT_clCreateKernelsInProgram] = make_kernels;
    behaviour[SLOT_clEnqueueNDRangeKernel] = launch;
    behaviour[SLOT_clGetDeviceInfo] = more_device_info;
    behaviour[SLOT_clGetMemObjectInfo] = buffer_info;
    behaviour[SLOT_clSetMemObjectDestructorCallback] = on_destroy;
    behaviour[SLOT_clFinish] = finish;
    behaviour[SLOT_clGetEventInfo] = event_info;
    behaviour[SLOT_clGetKernelInfo] = kernel_info;
    behaviour[SLOT_clGetKernelArgInfo] = no_argument_info;
    behaviour[SLOT_clGetKernelWorkGroupInfo] = group_info;
    behaviour[SLOT_clGetExtensionFunctionAddressForPlatform] = vendor_function;
    behaviour[SLOT_clRetainEvent] = behaviour[SLOT_clRetainMemObject] = retain;
    behaviour[SLOT_clReleaseEvent] = behaviour[SLOT_clReleaseMemObject] = behaviour[SLOT_clReleaseCommandQueue] = release;
}
