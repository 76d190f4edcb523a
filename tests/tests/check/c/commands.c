#include "cases.h"

#define ZERO SIZES(0, 0, 0)
#define map(buffer, flags, offset, size) clEnqueueMapBuffer(queue, buffer, CL_TRUE, flags, offset, size, NO_EVENTS, NULL)
#define launch_in(kernel, dimensions, global, local) clEnqueueNDRangeKernel(queue, kernel, dimensions, NULL, global, local, NO_EVENTS)

static void arguments(void) {
    cl_kernel scratch = clCreateKernel(program, "scratch", NULL), sample = clCreateKernel(program, "sample", NULL);
    CASE("argument-index", "arg_index is 3, but scale has 3 arguments") set(scale, PICK(2, 3), 1);
    CASE("argument-size", "clSetKernelArg: argument 2 of scale, `int count`, takes 4 bytes, but 8 were given…<scale> was created at make_objects (cases.h:") clSetKernelArg(scale, 2, PICK(4, 8), numbers);
    CASE("argument-size", "`global int *to`, takes a cl_mem of 8 bytes, but 256 were given") clSetKernelArg(scale, 0, PICK(sizeof a, BYTES), &a);
    /* PoCL takes any size for a structure. */
    if (!is_pocl) CASE("argument-size", "`point p`, takes 12 bytes, but 16 were given") clSetKernelArg(scratch, 1, PICK(12, 16), numbers);
    CASE("argument-size", "`local int *room`, is given a size of 0") clSetKernelArg(scratch, 0, PICK(4, 0), NULL);
    CASE("argument-value", "`local int *room`, takes a size and NULL") clSetKernelArg(scratch, 0, 4, PICK(NULL, numbers));
    CASE("argument-value", "`int count`, takes a value, but arg_value is NULL") clSetKernelArg(scale, 2, 4, PICK(numbers, NULL));
    CASE("argument-value", "`read_only image2d_t picture`, is given mem…, which is CL_MEM_WRITE_ONLY") set(sample, 0, picture(PICK(CL_MEM_READ_ONLY, CL_MEM_WRITE_ONLY)));
    CASE("argument-unset", "argument 1 of scale, `global const int *from`, has not been set") {
        cl_kernel kernel = clCreateKernel(program, "scale", NULL);
        set(kernel, 0, a), set(kernel, PICK(1, 0), b), set(kernel, 2, 1), launch(queue, kernel, 1, NO_EVENTS);
    }
    CASE("image-twice", "is both argument 0 of soften, `read_only image2d_t from`, and argument 2, `write_only image2d_t to`") {
        cl_program own = program_from("kernel void soften(read_only image2d_t from, read_only image2d_t mask, write_only image2d_t to) {}");
        cl_kernel soften = (clBuildProgram(own, 0, NULL, "-DQ=1", NULL, NULL), clCreateKernel(own, "soften", NULL));
        cl_mem from = picture(0);
        set(soften, 0, from), set(soften, 1, from), set(soften, 2, PICK(picture(0), from)), launch(queue, soften, 1, NO_EVENTS);
    }
    CASE("local-memory", "but CL_DEVICE_LOCAL_MEM_SIZE is…; argument 0 of scratch, `local int *room`, has") {
        clSetKernelArg(scratch, 0, PICK(64, limit(CL_DEVICE_LOCAL_MEM_SIZE) + 64), NULL), clSetKernelArg(scratch, 1, 12, numbers);
        launch(queue, scratch, 1, NO_EVENTS);
    }
    if (is_pocl) CASE("kernel-limit", "but CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE is") {
        cl_kernel table = clCreateKernel(program, "table", NULL);
        set(table, 0, filled(0, limit(CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE) + is_wrong)), launch(queue, table, 1, NO_EVENTS);
    }
}

static void launches(void) {
    size_t most = limit(CL_DEVICE_MAX_WORK_GROUP_SIZE);
    CASE("global-size", "work_dim is 0, but it must be from 1 to 3") launch_in(scale, PICK(1, 0), SIZES(1), NULL);
    CASE("global-size", "work_dim is 4") launch_in(scale, PICK(3, 4), SIZES(1, 1, 1, 1), NULL);
    CASE("work-group-size", "local_work_size[1], 4, does not divide global_work_size[1], 6") launch_in(scale, 2, SIZES(2, PICK(8, 6)), SIZES(2, 4));
    CASE("work-group-size", "work-items, but CL_DEVICE_MAX_WORK_GROUP_SIZE is") launch_in(poke, 2, SIZES(most, 2), SIZES(PICK(2, most), 2));
    CASE("work-group-size", "the local size is [4], but fixed has reqd_work_group_size [8, 1, 1]") {
        cl_kernel fixed = clCreateKernel(program, "fixed", NULL);
        set(fixed, 0, 0), launch_in(fixed, 1, SIZES(8), SIZES(PICK(8, 4)));
    }
    CASE("work-group-size", "none of its sizes may be 0") launch_in(scale, 1, SIZES(8), SIZES(PICK(8, 0)));
}

static void transfers(void) {
    CASE("out-of-bounds", "256 bytes from offset 4 do not fit in mem…, which has 256 bytes") clEnqueueReadBuffer(queue, a, CL_TRUE, PICK(0, 4), BYTES, numbers, NO_EVENTS);
    CASE("out-of-bounds", "clEnqueueWriteBuffer: 260 bytes from offset 0") clEnqueueWriteBuffer(queue, a, CL_TRUE, 0, PICK(BYTES, BYTES + 4), numbers, NO_EVENTS);
    CASE("out-of-bounds", "clEnqueueCopyBuffer: 8 bytes from offset 252") clEnqueueCopyBuffer(queue, a, b, 0, PICK(248, 252), 8, NO_EVENTS);
    CASE("out-of-bounds", "which has 16 bytes") fill(queue, part_of(a, 0, 0, 16), 0, PICK(16, 20), NO_EVENTS);
    CASE("out-of-bounds", "clEnqueueMapBuffer: 257 bytes") map(a, CL_MAP_READ, 0, BYTES + is_wrong);
    CASE("out-of-bounds", "the rows from offset 0 to 264") clEnqueueReadBufferRect(queue, a, CL_TRUE, ZERO, ZERO, SIZES(8, PICK(4, 5), 1), 64, 0, 0, 0, numbers, NO_EVENTS);
    CASE("out-of-bounds", "[8, 8, 1] pixels from [0, 1, 0] do not fit in mem…, a 2D image of [8, 8, 1]") clEnqueueReadImage(queue, picture(0), CL_TRUE, SIZES(0, is_wrong, 0), SIZES(8, 8, 1), 0, 0, numbers, NO_EVENTS);
    CASE("out-of-bounds", "clEnqueueCopyImageToBuffer: 256 bytes from offset 4") clEnqueueCopyImageToBuffer(queue, picture(0), a, ZERO, SIZES(8, 8, 1), PICK(0, 4), NO_EVENTS);
    CASE("invalid-value", "region is [8, 8, 0]") clEnqueueWriteImage(queue, picture(0), CL_TRUE, ZERO, SIZES(8, 8, PICK(1, 0)), 0, 0, numbers, NO_EVENTS);
    CASE("pitch", "host_row_pitch is 4, but a row has 8 bytes") clEnqueueWriteBufferRect(queue, a, CL_TRUE, ZERO, ZERO, SIZES(8, 2, 1), 0, 0, PICK(8, 4), 0, numbers, NO_EVENTS);
    CASE("pitch", "dst_slice_pitch, 20, is not a multiple of the row pitch, 8") clEnqueueCopyBufferRect(queue, a, b, ZERO, ZERO, SIZES(8, 2, 2), 0, 0, 8, PICK(24, 20), NO_EVENTS);
    CASE("pitch", "the slice pitch is 256, but for a 2D image it must be 0") clEnqueueReadImage(queue, picture(0), CL_TRUE, ZERO, SIZES(8, 8, 1), 0, PICK(0, 256), numbers, NO_EVENTS);
    CASE("bad-pointer", "ptr is NULL") clEnqueueReadBuffer(queue, a, CL_TRUE, 0, 4, PICK(numbers, NULL), NO_EVENTS);
    CASE("bad-pointer", "image_row_pitch is NULL") clEnqueueMapImage(queue, picture(0), CL_TRUE, CL_MAP_READ, ZERO, SIZES(8, 8, 1), PICK(SIZES(0), NULL), NULL, NO_EVENTS, NULL);
    CASE("host-access", "the host cannot read mem…, which is CL_MEM_HOST_WRITE_ONLY") read_all(queue, filled(PICK(CL_MEM_HOST_READ_ONLY, CL_MEM_HOST_WRITE_ONLY), BYTES), NO_EVENTS);
    CASE("host-access", "the host cannot write mem…, which is CL_MEM_HOST_NO_ACCESS") map(part_of(filled(PICK(0, CL_MEM_HOST_NO_ACCESS), 8), 0, 0, 4), CL_MAP_WRITE, 0, 4);
    CASE("copy-overlap", "the source, in bytes 0 to 15 of mem…, overlaps the destination, in bytes 12 to 27") clEnqueueCopyBuffer(queue, a, a, 0, PICK(16, 12), 16, NO_EVENTS);
    CASE("copy-overlap", "overlaps") clEnqueueCopyBufferRect(queue, a, a, ZERO, SIZES(PICK(8, 7), 0, 0), SIZES(8, 4, 1), 16, 0, 16, 0, NO_EVENTS);
    CASE("image-format", "is CL_RGBA with CL_UNSIGNED_INT8, but mem… is CL_RGBA with CL_UNORM_INT8") {
        cl_mem other = clCreateImage(context, 0, &(cl_image_format){CL_RGBA, PICK(CL_UNSIGNED_INT8, CL_UNORM_INT8)}, PLANE(), NULL, NULL);
        clEnqueueCopyImage(queue, picture(0), other, ZERO, ZERO, SIZES(8, 8, 1), NO_EVENTS);
    }
    CASE("fill-pattern", "pattern_size is 12") clEnqueueFillBuffer(queue, a, numbers, PICK(16, 12), 0, 48, NO_EVENTS);
    CASE("fill-pattern", "offset, 2, is not a multiple of pattern_size, 4") fill(queue, a, PICK(4, 2), 4, NO_EVENTS);
    CASE("invalid-flags", "CL_MAP_WRITE_INVALIDATE_REGION excludes the others") map(a, CL_MAP_WRITE_INVALIDATE_REGION | PICK(0, CL_MAP_READ), 0, 4);
    CASE("map-overlap", "is mapped for writing already…it was mapped at") map(a, CL_MAP_WRITE, 0, 16), map(a, CL_MAP_WRITE, PICK(16, 12), 16);
    CASE("not-mapped", "is not a mapping of mem") clEnqueueUnmapMemObject(queue, a, (char *)map(a, CL_MAP_READ, 0, 16) + is_wrong, NO_EVENTS);
    CASE("not-mapped", "is not mapped") clEnqueueUnmapMemObject(queue, PICK(a, b), map(a, CL_MAP_READ, 0, 16), NO_EVENTS);
    CASE("invalid-flags", "not all flags of a migration") clEnqueueMigrateMemObjects(queue, 1, &a, PICK(0, 64), NO_EVENTS);
}

static void cases(void) { arguments(), launches(), transfers(); }
