#include "cases.h"

#define RACE "with nothing to order them"
#define write_early(on, ...) clEnqueueWriteBuffer(on, a, CL_FALSE, 0, BYTES, source, __VA_ARGS__)
#define map(flags) clEnqueueMapBuffer(queue, a, CL_TRUE, flags, 0, BYTES, NO_EVENTS, NULL)

static int source[ITEMS];
static atomic_int is_called;

static void CL_CALLBACK note_call(cl_event event, cl_int status, void *data) { is_called = 1; }

static void poll_until_complete(void) {
    for (cl_int status = 1; status > CL_COMPLETE;) clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL);
}

static void await_callback(void) {
    is_called = 0, clSetEventCallback(event, CL_COMPLETE, note_call, NULL);
    while (!is_called) usleep(100);
}

static void two_queues(void) {
#define FILL_FIRST() fill(queue, a, 0, BYTES, 0, NULL, &event), clFlush(queue)
    CASE("data-race", "clEnqueueReadBuffer: this reads mem… and clEnqueueFillBuffer writes mem…, " RACE ": they are on queue2 and queue1…clEnqueueFillBuffer was enqueued at two_queues (order.c:24)") {
        FILL_FIRST();
        read_all(second, a, PICK(1, 0), PICK(&event, NULL), NULL);
    }
    CASE("data-race", RACE) FILL_FIRST(), clFinish(PICK(queue, second)), read_all(second, a, NO_EVENTS);
    CASE("data-race", RACE) FILL_FIRST(), PICK(clWaitForEvents(1, &event), 0), read_all(second, a, NO_EVENTS);
    CASE("data-race", RACE) FILL_FIRST(), read_all(PICK(queue, second), b, NO_EVENTS), read_all(second, a, NO_EVENTS);
    CASE("data-race", RACE) FILL_FIRST(), PICK(poll_until_complete(), (void)0), read_all(second, a, NO_EVENTS);
    CASE("data-race", RACE) FILL_FIRST(), PICK(await_callback(), (void)0), read_all(second, a, NO_EVENTS);
    CASE("data-race", RACE) FILL_FIRST(), clEnqueueBarrierWithWaitList(PICK(second, queue), 1, &event, NULL), read_all(second, a, NO_EVENTS);
    CASE("data-race", RACE) fill(queue, a, 0, 128, NO_EVENTS), fill(second, a, PICK(128, 124), 128, NO_EVENTS);
    /* Two reads never race. */
    CASE("data-race", RACE) clEnqueueCopyBuffer(queue, PICK(a, b), PICK(b, a), 0, 0, BYTES, NO_EVENTS), read_all(second, a, NO_EVENTS);
    /* The columns of a matrix are apart, though their spans overlap. */
    CASE("data-race", RACE) for (size_t column = 0; column < 2; column++) {
        clEnqueueCopyBufferRect(column ? second : queue, b, a, SIZES(0, 0, 0), SIZES(column * PICK(8, 7), 0, 0), SIZES(8, 4, 1), 0, 0, 16, 0, NO_EVENTS);
    }
    CASE("possible-race", "this reads mem… and scale may write mem… (argument 0, `global int *to`), " RACE "…scale was enqueued at") launch(queue, scale, ITEMS, NO_EVENTS), read_all(second, PICK(b, a), NO_EVENTS);
    CASE("possible-race", "poke may write mem… (argument 0, `global char *bytes`) and scale may read mem… (argument 1, `global const int *from`)") set(poke, 0, PICK(filled(0, 4), b)), launch(queue, scale, ITEMS, NO_EVENTS), launch(second, poke, 1, NO_EVENTS);
    CASE("possible-race", RACE) {
        cl_mem whole = filled(0, 8192);
        set(scale, 0, part_of(whole, 0, 0, 4096 + is_wrong)), set(poke, 0, part_of(whole, 0, 4096, 4096));
        launch(queue, scale, ITEMS, NO_EVENTS), launch(second, poke, 1, NO_EVENTS);
    }
    /* The host puts them in order, the later one first, by when it sets the event. */
    CASE("data-race", RACE) {
        fill(queue, a, 0, BYTES, 1, &gate, NULL), fill(second, a, 0, BYTES, NO_EVENTS);
        if (!is_wrong) clFinish(second);
        clSetUserEventStatus(gate, CL_COMPLETE);
    }
    CASE("data-race", RACE) {
        fill(queue, a, 0, BYTES, 1, &gate, &event), clFlush(queue), fill(second, a, 0, BYTES, 1, PICK(&event, &gate), NULL);
        clSetUserEventStatus(gate, CL_COMPLETE);
    }
}

static void out_of_order(void) {
    cl_command_queue any = clCreateCommandQueue(context, device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, NULL);
    CASE("data-race", RACE ": both are on queue3, which is out of order") fill(any, a, 0, BYTES, 0, NULL, &event), read_all(any, a, PICK(1, 0), PICK(&event, NULL), NULL);
    CASE("data-race", RACE) fill(any, a, 0, BYTES, NO_EVENTS), PICK(clEnqueueBarrierWithWaitList, clEnqueueMarkerWithWaitList)(any, NO_EVENTS), read_all(any, a, NO_EVENTS);
    CASE("data-race", RACE) {
        cl_event other;
        fill(any, a, 0, BYTES, NO_EVENTS), fill(any, b, 0, BYTES, 0, NULL, &other);
        clEnqueueMarkerWithWaitList(any, PICK(0, 1), PICK(NULL, &other), &event), read_all(any, a, 1, &event, NULL);
    }
    /* A blocking call waits only for itself. */
    CASE("data-race", RACE) fill(any, a, 0, BYTES, NO_EVENTS), PICK(clFinish(any), read_all(any, b, NO_EVENTS)), read_all(any, a, NO_EVENTS);
    clFinish(any);
}

static void host_memory(void) {
    CASE("host-memory-changed", "clEnqueueWriteBuffer: the 256 bytes at 0x… were changed or freed before the program knew") {
        write_early(queue, NO_EVENTS), source[ITEMS - 1] += is_wrong, clFinish(queue), source[0]++;
    }
    CASE("host-memory-changed", "were changed") write_early(queue, 0, NULL, &event), clFlush(queue), PICK(poll_until_complete(), (void)0), source[5]++;
    CASE("host-memory-changed", "were changed") write_early(queue, 0, NULL, &event), clFlush(queue), PICK(await_callback(), (void)0), source[5]++;
    /* Commands that are in order may change it, after the write or before. */
    CASE("host-memory-changed", "were changed") write_early(queue, NO_EVENTS), source[1] += is_wrong, clEnqueueReadBuffer(queue, b, CL_TRUE, 0, BYTES, source, NO_EVENTS);
    CASE("host-memory-changed", "were changed") {
        fill(queue, b, 0, BYTES, 1, &gate, NULL), clEnqueueReadBuffer(queue, b, CL_FALSE, 0, BYTES, PICK(source, numbers), NO_EVENTS);
        write_early(queue, NO_EVENTS), source[1] += is_wrong, clSetUserEventStatus(gate, CL_COMPLETE);
    }
    CASE("host-memory-changed", "the 16 bytes") {
        clEnqueueWriteBufferRect(queue, a, CL_FALSE, SIZES(0, 0, 0), SIZES(0, 0, 0), SIZES(8, 2, 1), 0, 0, 16, 0, source, NO_EVENTS), source[PICK(2, 4)]++;
    }
    CASE("host-memory-changed", "the 4194304 bytes") {
        char *large = calloc(4 << 20, 1);
        clEnqueueWriteBuffer(queue, filled(0, 4 << 20), PICK(CL_TRUE, CL_FALSE), 0, 4 << 20, large, NO_EVENTS), large[1234567]++;
    }
}

static void maps(void) {
    CASE("mapped-for-writing", "argument 0 of scale, `global int *to`, is mem…, which is mapped for writing…it was mapped at maps (order.c:") {
        void *mapped = map(CL_MAP_WRITE);
        if (!is_wrong) clEnqueueUnmapMemObject(queue, a, mapped, NO_EVENTS);
        launch(queue, scale, ITEMS, NO_EVENTS);
    }
    CASE("mapped-memory", "clEnqueueReadBuffer: this reads mem…, which is mapped for writing") map(PICK(CL_MAP_READ, CL_MAP_WRITE)), read_all(queue, a, NO_EVENTS);
    CASE("mapped-for-reading", "which is mapped for reading") map(CL_MAP_READ), set(scale, 0, PICK(b, a)), set(scale, 1, PICK(a, b)), launch(queue, scale, ITEMS, NO_EVENTS);
    CASE("mapped-memory", "clEnqueueCopyBuffer: this writes mem…, which is mapped for reading") map(CL_MAP_READ), clEnqueueCopyBuffer(queue, PICK(a, b), PICK(b, a), 0, 0, 4, NO_EVENTS);
    CASE("possible-race", "clEnqueueUnmapMemObject may write") {
        clEnqueueUnmapMemObject(queue, a, map(PICK(CL_MAP_READ, CL_MAP_WRITE)), NO_EVENTS), read_all(second, a, NO_EVENTS);
    }
}

/* Other drivers may hang on these. */
static void flushes(void) {
#define HAND_OVER() fill(queue, a, 0, BYTES, 0, NULL, &event), clEnqueueBarrierWithWaitList(second, 1, &(cl_event){event}, &event)
    /* The flush may come at any time before the wait. */
    CASE("unflushed-queue", "clEnqueueBarrierWithWaitList: this waits for event… of queue1, which needs a clFlush before clFinish…clFinish was called at") {
        HAND_OVER(), clFlush(PICK(queue, second)), clFinish(second);
    }
    CASE("unflushed-queue", "before clWaitForEvents") HAND_OVER(), read_all(queue, b, NO_EVENTS), PICK(0, (HAND_OVER())), clWaitForEvents(1, &event);
    CASE("unflushed-queue", "before clEnqueueReadBuffer") HAND_OVER(), clRetainCommandQueue(queue), PICK(clReleaseCommandQueue(queue), 0), read_all(second, a, NO_EVENTS);
    CASE("unflushed-queue", "before clWaitForEvents") {
        cl_event list[2];
        fill(queue, a, 0, BYTES, 0, NULL, list + 1), read_all(queue, b, NO_EVENTS), fill(queue, a, 0, BYTES, 0, NULL, &event);
        fill(second, a, 0, BYTES, 1, &event, list), clWaitForEvents(PICK(2, 1), list);
    }
}

static void cases(void) {
    if (is_pocl) flushes();
    two_queues(), host_memory(), maps();
    if (has_out_of_order) out_of_order();
}
