/* The objects that most traced test programs need. */
#define OK(call) REQUIRE((call) == CL_SUCCESS)

enum { ITEMS = 64 };
static cl_device_id device;
static cl_context context;
static cl_command_queue queue;
static cl_program program;
static cl_kernel kernel;
static cl_mem buffer;
static int numbers[ITEMS];

static cl_program program_from(const char *source) { return clCreateProgramWithSource(context, 1, &source, NULL, NULL); }

static void set_up(void) {
    device = first_device(platform_at(0));
    context = context_on(platform_at(0));
    queue = clCreateCommandQueue(context, device, 0, NULL);
    program = program_from("kernel void add(global int *a, int b) { a[get_global_id(0)] += b; }");
    OK(clBuildProgram(program, 1, &device, "-DQ=1", NULL, NULL));
    kernel = clCreateKernel(program, getenv("KERNEL") ?: "add", NULL);
    buffer = clCreateBuffer(context, CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR, sizeof numbers, numbers, NULL);
    OK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
    OK(clSetKernelArg(kernel, 1, sizeof(int), &(int){7}));
}

static void launch_on(cl_command_queue on, cl_event *after, cl_event *event) {
    OK(clEnqueueNDRangeKernel(on, kernel, 1, NULL, &(size_t){ITEMS}, &(size_t){8}, after != NULL, after, event));
}

static void launch(void) { launch_on(queue, NULL, NULL); }

static int first_number(void) {
    OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof numbers, numbers, 0, NULL, NULL));
    return numbers[0];
}

static void tear_down(void) {
    OK(clReleaseMemObject(buffer));
    OK(clReleaseKernel(kernel));
    OK(clReleaseProgram(program));
    OK(clReleaseCommandQueue(queue));
    OK(clReleaseContext(context));
}
