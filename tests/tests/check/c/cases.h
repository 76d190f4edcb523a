/* Each case is run once as it should be, and once with the one mistake that PICK puts in.
   Usage: PROGRAM right|wrong [FIRST_LINE] */
#pragma once
#include "client.h"
#include <stdatomic.h>

#define PICK(right, wrong) (is_wrong ? (wrong) : (right))
#define SIZES(...) ((size_t[]){__VA_ARGS__})
#define NO_EVENTS 0, NULL, NULL

/* The rule that the mistake breaks, and words of its finding, with `…` for any others. */
#define CASE(rule, words) if (begin(__LINE__, rule, words))

enum { ITEMS = 64, BYTES = ITEMS * sizeof(int) };
static int is_wrong, first_line, has_svm, has_out_of_order, is_pocl, numbers[4 * ITEMS];
static cl_device_id device;
static cl_context context, other_context;
static cl_command_queue queue, second;
static cl_program program;
/* These are made anew for each case. The buffers hold zeros. */
static cl_kernel scale, poke;
static cl_mem a, b;
static cl_event event, gate;

static const char *SOURCE =
    "typedef struct { int x, y, z; } point;\n"
    "kernel void scale(global int *to, global const int *from, int count) { to[get_global_id(0)] = from[get_global_id(0)] * count; }\n"
    "kernel void poke(global char *bytes, int from, int to) { for (int i = from; i < to; i++) bytes[i] = 1; }\n"
    "kernel void axpy(global float *y, global float *x) { y[get_global_id(0)] += x[get_global_id(0)]; }\n"
    "kernel void move(global int *to, global int *from) { to[get_global_id(0)] = from[get_global_id(0)]; }\n"
    "kernel void scratch(local int *room, point p) {}\n"
    "kernel void table(constant int *values) {}\n"
    "kernel void sample(read_only image2d_t picture, sampler_t how) {}\n"
    "kernel __attribute__((reqd_work_group_size(8, 1, 1))) void fixed(int unused) {}\n";

static cl_ulong limit(cl_device_info name) {
    cl_ulong value = 0;
    REQUIRE(clGetDeviceInfo(device, name, sizeof value, &value, NULL) == CL_SUCCESS);
    return value;
}

static cl_program program_from(const char *source) { return clCreateProgramWithSource(context, 1, &source, NULL, NULL); }

static cl_mem filled(cl_mem_flags flags, size_t size) {
    void *zeros = calloc(size, 1);
    cl_mem buffer = clCreateBuffer(context, flags | CL_MEM_COPY_HOST_PTR, size, zeros, NULL);
    free(zeros);
    return buffer;
}

static const cl_image_format RGBA = {CL_RGBA, CL_UNSIGNED_INT8};
#define PLANE(...) (&(cl_image_desc){.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 8, .image_height = 8, __VA_ARGS__})
static cl_mem picture(cl_mem_flags flags) { return clCreateImage(context, flags | CL_MEM_COPY_HOST_PTR, &RGBA, PLANE(), numbers, NULL); }

#define part_of(buffer, flags, ...) clCreateSubBuffer(buffer, flags, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){__VA_ARGS__}, NULL)
#define set(kernel, index, value) clSetKernelArg(kernel, index, sizeof(value), &(__typeof__(value)){value})
#define launch(on, kernel, items, ...) clEnqueueNDRangeKernel(on, kernel, 1, NULL, SIZES(items), NULL, __VA_ARGS__)
#define read_all(on, buffer, ...) clEnqueueReadBuffer(on, buffer, CL_TRUE, 0, BYTES, numbers, __VA_ARGS__)
#define fill(on, buffer, offset, size, ...) clEnqueueFillBuffer(on, buffer, &(int){7}, sizeof(int), offset, size, __VA_ARGS__)

static void set_up(int argc, char **argv) {
    is_wrong = argc > 1 && strcmp(argv[1], "wrong") == 0;
    first_line = argc > 2 ? atoi(argv[2]) : 0;
    device = first_device(platform_at(0));
    context = context_on(platform_at(0)), other_context = context_on(platform_at(0));
    is_pocl = strstr(platform_name(platform_at(0)), "Portable") || strstr(platform_name(platform_at(0)), "Front");
    has_svm = limit(CL_DEVICE_SVM_CAPABILITIES) != 0;
    has_out_of_order = limit(CL_DEVICE_QUEUE_PROPERTIES) & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
    queue = clCreateCommandQueue(context, device, 0, NULL), second = clCreateCommandQueue(context, device, 0, NULL);
    program = program_from(SOURCE);
    REQUIRE(clBuildProgram(program, 1, &device, "-DQ=1", NULL, NULL) == CL_SUCCESS);
}

static void make_objects(void) {
    a = filled(0, BYTES), b = filled(0, BYTES), gate = clCreateUserEvent(context, NULL);
    scale = clCreateKernel(program, "scale", NULL), poke = clCreateKernel(program, "poke", NULL);
    set(scale, 0, a), set(scale, 1, b), set(scale, 2, 3), set(poke, 0, a), set(poke, 1, 0), set(poke, 2, 1);
}

static int begin(int line, const char *rule, const char *words) {
    if (line < first_line) return 0;
    clFinish(queue), clFinish(second);
    fprintf(stderr, "case|%d|%s|%s\n", line, rule, words);
    return make_objects(), 1;
}

static void cases(void);

int main(int argc, char **argv) {
    set_up(argc, argv);
    cases();
    if (argc > 1) begin(1 << 30, "", "");
}
