/* Launches each kernel of a source six times, on 64 work-items in groups of 16, and prints a hash
 * of what it has computed. Then it prints what the program can ask about its objects.
 *
 *   run FILE OPTIONS BAD [buffer|sub-buffer|host|svm|unordered|linked|reloaded|cloned]
 *
 * Each kernel takes PARAMETERS: 64 ints, 64 floats, 64 ints that nothing has written, 16 local ints, and BAD. */
#include "client.h"

enum { ITEMS = 64, BYTES = 4 * ITEMS };
static const char *way;
static cl_context context;
static cl_command_queue queue;
static cl_device_id device;

#define IS(name) (strcmp(way, name) == 0)
#define OK(call) REQUIRE((call) == CL_SUCCESS)

static cl_program built(const char *source, const char *options) {
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    if (IS("linked")) {
        OK(clCompileProgram(program, 0, NULL, options, 0, NULL, NULL, NULL, NULL));
        return clLinkProgram(context, 0, NULL, NULL, 1, &program, NULL, NULL, NULL);
    }
    OK(clBuildProgram(program, 0, NULL, options, NULL, NULL));
    if (IS("reloaded")) {
        size_t size;
        OK(clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL));
        const unsigned char *binary = malloc(size);
        OK(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL));
        OK(clReleaseProgram(program));
        program = clCreateProgramWithBinary(context, 1, &device, &size, &binary, NULL, NULL);
        OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    }
    return program;
}

struct memory {
    cl_mem buffer;
    void *shared;
};

static struct memory pass(cl_kernel kernel, cl_uint index, const void *contents) {
    struct memory memory = {0};
    if (IS("svm")) {
        memory.shared = clSVMAlloc(context, CL_MEM_READ_WRITE, BYTES, 0);
        OK(clEnqueueSVMMemcpy(queue, CL_TRUE, memory.shared, contents, BYTES, 0, NULL, NULL));
        OK(clSetKernelArgSVMPointer(kernel, index, memory.shared));
        return memory;
    }
    if (IS("sub-buffer")) {
        cl_mem whole = clCreateBuffer(context, 0, 3 * 4096, NULL, NULL);
        memory.buffer = clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){4096, BYTES}, NULL);
    } else {
        memory.buffer = clCreateBuffer(context, IS("host") ? CL_MEM_USE_HOST_PTR : 0, BYTES, IS("host") ? aligned_alloc(4096, 4096) : NULL, NULL);
    }
    OK(clEnqueueWriteBuffer(queue, memory.buffer, CL_TRUE, 0, BYTES, contents, 0, NULL, NULL));
    OK(clSetKernelArg(kernel, index, sizeof memory.buffer, &memory.buffer));
    return memory;
}

static unsigned hash_of(struct memory memory) {
    unsigned words[ITEMS], hash = 0;
    OK(memory.shared ? clEnqueueSVMMemcpy(queue, CL_TRUE, words, memory.shared, BYTES, 0, NULL, NULL)
                     : clEnqueueReadBuffer(queue, memory.buffer, CL_TRUE, 0, BYTES, words, 0, NULL, NULL));
    for (int i = 0; i < ITEMS; i++) hash = hash * 1000003 + words[i];
    return hash;
}

static void run(cl_kernel kernel, int bad) {
    int ints[ITEMS];
    float floats[ITEMS];
    for (int i = 0; i < ITEMS; i++) ints[i] = 1 + i * 5 % 7, floats[i] = 1.0f / (3 + i);
    struct memory a = pass(kernel, 0, ints), f = pass(kernel, 1, floats);
    cl_mem fresh = clCreateBuffer(context, 0, BYTES, NULL, NULL);
    OK(clSetKernelArg(kernel, 2, sizeof fresh, &fresh));
    OK(clSetKernelArg(kernel, 3, 16 * sizeof(int), NULL));
    OK(clSetKernelArg(kernel, 4, sizeof bad, &bad));
    cl_uint count;
    char name[100];
    OK(clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, sizeof name, name, NULL));
    OK(clGetKernelInfo(kernel, CL_KERNEL_NUM_ARGS, sizeof count, &count, NULL));
    if (IS("cloned")) kernel = clCloneKernel(kernel, NULL);
    cl_event last = NULL;
    for (int launch = 0; launch < 6; launch++)
        OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){ITEMS}, &(size_t){16}, last != NULL, last ? &(cl_event){last} : NULL, IS("unordered") ? &last : NULL));
    OK(last ? clWaitForEvents(1, &last) : clFinish(queue));
    SAY("%s of %u: %08x %08x", name, count, hash_of(a), hash_of(f));
}

int main(int argc, char **argv) {
    static char source[1 << 20], text[1 << 20];
    REQUIRE(fread(source, 1, sizeof source - 1, fopen(argv[1], "rb")));
    way = argc > 4 ? argv[4] : "buffer";
    device = first_device(platform_at(0));
    context = context_on(platform_at(0));
    queue = clCreateCommandQueue(context, device, IS("unordered") ? CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE : 0, NULL);
    cl_program program = built(source, argv[2]);
    cl_kernel kernels[100];
    cl_uint count;
    OK(clCreateKernelsInProgram(program, LENGTH(kernels), kernels, &count));
    for (cl_uint i = 0; i < count; i++) run(kernels[i], atoi(argv[3]));

    OK(clGetProgramInfo(program, CL_PROGRAM_SOURCE, sizeof text, text, NULL));
    SAY("source of %zu", strlen(text));
    OK(clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_OPTIONS, sizeof text, text, NULL));
    SAY("options %s", text);
    SAY("%s", wait(NULL) < 0 ? "no child" : "a child");
}
