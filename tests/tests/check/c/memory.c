#include "cases.h"

#define poke_at(buffer, from, to) (set(poke, 0, buffer), set(poke, 1, from), set(poke, 2, to))
#define fresh(flags, size) clCreateBuffer(context, flags, size, NULL, NULL)
/* A finding that comes after this line is too late. */
#define WAITED() fprintf(stderr, "waited\n")

static void overflows(void) {
    CASE("buffer-overflow", "argument 0 of scale, `global int *to`, was written up to 16 bytes past the end of mem…, which has 256 bytes…in the launch of kernel…<scale> with the global size [68]") {
        set(scale, 1, filled(0, 2 * BYTES)), launch(queue, scale, PICK(ITEMS, ITEMS + 4), NO_EVENTS), clFinish(queue), WAITED();
    }
    /* rusticl's buffers have no zone before them. */
    if (is_pocl) CASE("buffer-overflow", "`global char *bytes`, was written up to 3 bytes before the start") poke_at(a, PICK(0, -3), 1), launch(queue, poke, 1, NO_EVENTS), read_all(queue, b, NO_EVENTS), WAITED();
    CASE("buffer-overflow", "up to 1 byte past the end of mem…, which has 7 bytes") poke_at(fresh(0, 7), 0, PICK(7, 8)), launch(queue, poke, 1, 0, NULL, &event), clWaitForEvents(1, &event), WAITED();
    CASE("buffer-overflow", "from 101 to 104 bytes past the end") poke_at(fresh(CL_MEM_HOST_NO_ACCESS, 1002), PICK(0, 1102), PICK(4, 1106)), launch(queue, poke, 1, NO_EVENTS), clFinish(queue), WAITED();
    CASE("buffer-overflow", "up to 4096 or more bytes past the end") poke_at(fresh(CL_MEM_ALLOC_HOST_PTR, 64), 0, PICK(64, 64 + 4096)), launch(queue, poke, 1, NO_EVENTS), clFinish(queue), WAITED();
    if (is_pocl) CASE("buffer-overflow", "up to 2 bytes before the start and up to 5 bytes past the end") poke_at(a, PICK(0, -2), BYTES + PICK(0, 5)), launch(queue, poke, 1, NO_EVENTS), clFinish(queue), WAITED();
    CASE("buffer-overflow", "up to 8 bytes past the end") poke_at(part_of(a, 0, 0, BYTES), 0, BYTES + PICK(0, 8)), launch(queue, poke, 1, NO_EVENTS), clFinish(queue), WAITED();
    /* These two write what they have read from another buffer's zone. */
    CASE("buffer-overflow", "argument 0 of move, `global int *to`, was written") {
        cl_kernel move = clCreateKernel(program, "move", NULL);
        set(move, 0, a), set(move, 1, b), launch(queue, move, ITEMS + is_wrong, NO_EVENTS), clFinish(queue), WAITED();
    }
    CASE("buffer-overflow", "argument 0 of axpy, `global float *y`, was written up to") {
        cl_kernel axpy = clCreateKernel(program, "axpy", NULL);
        set(axpy, 0, a), set(axpy, 1, b), launch(queue, axpy, ITEMS + is_wrong, NO_EVENTS), clFinish(queue), WAITED();
    }
    /* The launches before and after it are innocent. */
    CASE("buffer-overflow", "of poke") {
        launch(queue, scale, ITEMS, NO_EVENTS), poke_at(a, 0, BYTES + is_wrong), launch(queue, poke, 1, NO_EVENTS), launch(queue, scale, ITEMS, NO_EVENTS);
        clFinish(queue), WAITED(), launch(queue, scale, ITEMS, NO_EVENTS);
    }
    CASE("buffer-overflow", "in at least one of 50 launches in a row") {
        for (int i = 0; i < 50; i++) poke_at(a, 0, BYTES + (is_wrong && i == 20)), launch(queue, poke, 1, NO_EVENTS);
        clFinish(queue), WAITED();
    }
    /* The wait must not include the command that is held back behind the launch. */
    CASE("buffer-overflow", "of poke") {
        poke_at(fresh(0, 64), 0, 64 + is_wrong), launch(queue, poke, 1, 0, NULL, &event), clFlush(queue), fill(queue, b, 0, 4, 1, &gate, NULL);
        clWaitForEvents(1, &event), WAITED(), clSetUserEventStatus(gate, CL_COMPLETE);
    }
    CASE("buffer-overflow", "of poke") poke_at(a, 0, BYTES + is_wrong), launch(queue, poke, 1, NO_EVENTS), clReleaseMemObject(a), clFinish(queue), WAITED();
    CASE("buffer-overflow", "of poke") {
        poke_at(a, 0, BYTES + is_wrong), launch(queue, scale, ITEMS, 0, NULL, &event), clFlush(queue), launch(second, poke, 1, 1, &(cl_event){event}, &event);
        clFlush(second), read_all(queue, a, 1, &event, NULL), WAITED();
    }
    if (has_out_of_order) CASE("buffer-overflow", "of poke") {
        cl_command_queue any = clCreateCommandQueue(context, device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, NULL);
        cl_mem buffer = fresh(0, BYTES);
        set(scale, 0, buffer), poke_at(buffer, 0, BYTES + is_wrong), event = gate;
        for (int i = 0; i < 9; i++) launch(any, i == 4 ? poke : scale, 1, 1, &(cl_event){event}, &event);
        clSetUserEventStatus(gate, CL_COMPLETE), clWaitForEvents(1, &event), WAITED();
    }
}

static void unwritten(void) {
    CASE("uninitialized-read", "clEnqueueReadBuffer: this reads mem…, but nothing has written to it") read_all(queue, PICK(a, fresh(0, BYTES)), NO_EVENTS);
    CASE("uninitialized-read", "argument 1 of scale, `global const int *from`, is mem…, but nothing has written to it") {
        set(scale, 1, b = fresh(0, BYTES));
        if (!is_wrong) fill(queue, b, 0, BYTES, NO_EVENTS);
        launch(queue, scale, ITEMS, NO_EVENTS);
    }
    /* Some programs fill such a buffer with a kernel, so later reads are not held against them. */
    CASE("uninitialized-read", "`global int *to`, is mem…, which is CL_MEM_READ_ONLY, but nothing has written to it") {
        set(scale, 0, a = fresh(PICK(0, CL_MEM_READ_ONLY), BYTES)), launch(queue, scale, ITEMS, NO_EVENTS);
        read_all(queue, a, NO_EVENTS);
    }
    CASE("uninitialized-read", "that part of it") {
        fill(queue, a = fresh(0, 2 * BYTES), PICK(0, BYTES), BYTES, NO_EVENTS), read_all(queue, a, NO_EVENTS);
    }
    CASE("uninitialized-read", "clEnqueueMapBuffer") {
        cl_mem buffer = fresh(0, BYTES);
        set(scale, 0, PICK(part_of(buffer, 0, 0, BYTES), a)), launch(queue, scale, ITEMS, NO_EVENTS);
        clEnqueueMapBuffer(queue, buffer, CL_TRUE, CL_MAP_READ, 0, BYTES, NO_EVENTS, NULL);
    }
    CASE("uninitialized-read", "nothing has written") {
        a = fresh(0, BYTES), b = fresh(0, BYTES);
        clEnqueueUnmapMemObject(queue, a, clEnqueueMapBuffer(queue, a, CL_TRUE, CL_MAP_WRITE, 0, BYTES, NO_EVENTS, NULL), NO_EVENTS);
        read_all(queue, PICK(a, b), NO_EVENTS);
    }
}

static void cases(void) { overflows(), unwritten(); }
