/* Runs one kind of kernel on SIDE x SIDE floats, and prints the microseconds for a launch, and then
 * the milliseconds for a build and for a first launch. The driver has not seen that source before.
 *
 *   bench_kernels gemm|reduction|elementwise|filter SIDE LAUNCHES
 *
 * The launches are enqueued at once, after those in which the checker watches groups. */
#define UNLINKED
#include "client.h"
#include <time.h>

static const char *sources[][2] = {
    {"reduction",
     "kernel void work(global const float *a, global const float *b, global float *c, int side) {\n"
     "    local float part[64];\n"
     "    int me = get_local_id(0);\n"
     "    float sum = 0;\n"
     "    for (int i = get_global_id(0); i < side * side; i += get_global_size(0)) sum += a[i];\n"
     "    part[me] = sum;\n"
     "    for (int step = 32; step; step /= 2) {\n"
     "        barrier(CLK_LOCAL_MEM_FENCE);\n"
     "        if (me < step) part[me] += part[me + step];\n"
     "    }\n"
     "    if (me == 0) c[get_group_id(0)] = part[0];\n"
     "}"},
    {"elementwise",
     "kernel void work(global const float *a, global const float *b, global float *c, int side) {\n"
     "    size_t i = get_global_id(0);\n"
     "    c[i] = 2 * a[i] + b[i];\n"
     "}"},
    {"filter",
     "kernel void work(global const float *a, global const float *b, global float *c, int side) {\n"
     "    int x = get_global_id(0) % side, y = get_global_id(0) / side;\n"
     "    float sum = 0;\n"
     "    for (int v = -2; v <= 2; v++)\n"
     "        for (int u = -2; u <= 2; u++)\n"
     "            sum += b[5 * v + u + 12] * a[clamp(y + v, 0, side - 1) * side + clamp(x + u, 0, side - 1)];\n"
     "    c[y * side + x] = sum;\n"
     "}"},
};

static cl_command_queue queue;
static cl_kernel kernel;
static cl_mem a, b, c, scratch;
static int side;
static size_t items;
static int (*gemm)(int, int, int, size_t, size_t, size_t, float, cl_mem, size_t, size_t, cl_mem, size_t, size_t, float,
                   cl_mem, size_t, size_t, cl_command_queue *, cl_event *, cl_mem);

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

static double seconds_for(int launches) {
    double start = now();
    for (int launch = 0; launch < launches; launch++) {
        enum { ROW_MAJOR = 101, AS_IT_IS = 111 };
        REQUIRE(0 == (gemm ? gemm(ROW_MAJOR, AS_IT_IS, AS_IT_IS, side, side, side, 1, a, 0, side, b, 0, side, 0, c, 0, side, &queue, NULL, scratch)
                           : clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, &(size_t){64}, 0, NULL, NULL)));
    }
    REQUIRE(clFinish(queue) == CL_SUCCESS);
    return now() - start;
}

static cl_program built(cl_context context, const char *source) {
    char fresh[100];
    snprintf(fresh, sizeof fresh, "constant long fresh = %lld;\n", (long long)(now() * 1e9));
    cl_program program = clCreateProgramWithSource(context, 2, (const char *[]){fresh, source}, NULL, NULL);
    REQUIRE(clBuildProgram(program, 0, NULL, NULL, NULL, NULL) == CL_SUCCESS);
    return program;
}

int main(int argc, char **argv) {
    cl_context context = context_on(platform_at(0));
    queue = clCreateCommandQueue(context, first_device(platform_at(0)), 0, NULL);
    side = atoi(argv[2]), items = (size_t)side * side;
    float *ones = malloc(4 * items);
    for (size_t i = 0; i < items; i++) ones[i] = 1;
    cl_mem *buffers[] = {&a, &b, &c};
    for (int i = 0; i < 3; i++) *buffers[i] = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, 4 * items, ones, NULL);
    /* Or else CLBlast would make and release it in each call. */
    scratch = clCreateBuffer(context, 0, 3 * 4 * (size_t)(side + 128) * (side + 128), NULL, NULL);
    built(context, "kernel void starts_the_compiler(int unused) {}");

    double start = now();
    if (strcmp(argv[1], "gemm") == 0) REQUIRE(gemm = dlsym(dlopen("libclblast.so.1", RTLD_NOW), "CLBlastSgemmWithTempBuffer"));
    for (size_t kind = 0; kind < LENGTH(sources); kind++) {
        if (strcmp(argv[1], sources[kind][0]) != 0) continue;
        kernel = clCreateKernel(built(context, sources[kind][1]), "work", NULL);
        for (int i = 0; i < 3; i++) clSetKernelArg(kernel, i, sizeof(cl_mem), buffers[i]);
        clSetKernelArg(kernel, 3, sizeof side, &side);
        if (kind == 0) items /= 16;
    }
    double build = now() - start, first = seconds_for(1);
    int launches = atoi(argv[3]);
    if (launches > 1) seconds_for(8);
    SAY("%f\n%f\n%f", seconds_for(launches) / launches * 1e6, build * 1e3, first * 1e3);
    /* Oclgrind crashes in CLBlast's destructors. */
    fflush(stdout), _exit(0);
}
