/* Threads that each enqueue a seeded run of commands on shared queues. Each conflict is put in
   order in one of the ways that there are. The threads share queues and buffers that are only read. */
#include "cases.h"

#define OK(call) REQUIRE((call) == CL_SUCCESS)
enum { THREADS = 3, BUFFERS = 5, STEPS = 400 };

static cl_command_queue queues[3];

static void CL_CALLBACK note_call(cl_event event, cl_int status, void *flag) { *(atomic_int *)flag = 1; }

/* Gives 1 if the new command is to have `last` in its wait list. */
static int follow(unsigned *seed, cl_event last) {
    cl_command_queue on;
    cl_int status = 1;
    atomic_int is_called = 0;
    OK(clGetEventInfo(last, CL_EVENT_COMMAND_QUEUE, sizeof on, &on, NULL)), OK(clFlush(on));
    switch (rand_r(seed) % 12) {
    case 0: return OK(clWaitForEvents(1, &last)), 0;
    case 1: return OK(clFinish(on)), 0;
    case 2:
        while (status > CL_COMPLETE) OK(clGetEventInfo(last, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL)), sched_yield();
        return 0;
    case 3:
        OK(clWaitForEvents(1, &last)), OK(clSetEventCallback(last, CL_COMPLETE, note_call, &is_called));
        while (!is_called) sched_yield();
        return 0;
    default: return 1;
    }
}

static void *play(void *number) {
    unsigned seed = (uintptr_t)number, hash = 0;
    cl_kernel kernel = clCreateKernel(program, "scale", NULL);
    cl_mem buffers[BUFFERS];
    cl_event last[BUFFERS] = {0};
    int host[BUFFERS][ITEMS] = {0};
    for (int step = 0; step < STEPS; step++) {
        int to = step < BUFFERS ? step : rand_r(&seed) % BUFFERS, from = (to + 1 + rand_r(&seed) % (BUFFERS - 1)) % BUFFERS;
        int what = step < BUFFERS ? 0 : rand_r(&seed) % 8, uses_two = what == 1 || what == 2;
        cl_command_queue on = queues[rand_r(&seed) % LENGTH(queues)];
        cl_event list[2], made;
        cl_uint count = 0;
        if (what != 0 && follow(&seed, last[to])) list[count++] = last[to];
        if (uses_two && last[from] != last[to] && follow(&seed, last[from])) list[count++] = last[from];
#define EVENTS count, count ? list : NULL, &made
        if (what == 0) {
            if (last[to]) OK(clWaitForEvents(1, &last[to])), OK(clReleaseMemObject(buffers[to]));
            buffers[to] = clCreateBuffer(context, 0, BYTES, NULL, NULL);
            for (int i = 0; i < ITEMS; i++) host[to][i] = step + i;
            OK(clEnqueueWriteBuffer(on, buffers[to], CL_FALSE, 0, BYTES, host[to], EVENTS));
        } else if (what == 1) {
            OK(clEnqueueCopyBuffer(on, buffers[from], buffers[to], 0, 16, 64, EVENTS));
        } else if (what < 5) {
            set(kernel, 0, buffers[to]), set(kernel, 1, uses_two ? buffers[from] : what == 3 ? b : buffers[to]), set(kernel, 2, step | 1);
            OK(launch(on, kernel, ITEMS, EVENTS));
        } else if (what == 5) {
            OK(clEnqueueFillBuffer(on, buffers[to], &step, sizeof step, 4 * (step % 32), 64, EVENTS));
        } else {
            OK(clEnqueueReadBuffer(on, buffers[to], what == 6, 0, BYTES, host[to], EVENTS));
            for (int i = 0; what == 6 && i < ITEMS; i++) hash = hash * 31 + host[to][i];
        }
        if (last[to]) OK(clReleaseEvent(last[to]));
        if (uses_two) OK(clReleaseEvent(last[from])), OK(clRetainEvent(last[from] = made));
        last[to] = made;
    }
    OK(clWaitForEvents(BUFFERS, last));
    return (void *)(uintptr_t)hash;
}

static void cases(void) {
    queues[0] = queue, queues[1] = second;
    queues[2] = clCreateCommandQueue(context, device, has_out_of_order ? CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE : 0, NULL);
    CASE("", "") for (uintptr_t round = 0; round < 3; round++) {
        pthread_t threads[THREADS];
        void *hash;
        int count = round == 0 ? 1 : THREADS;
        for (int i = 0; i < count; i++) pthread_create(&threads[i], NULL, play, (void *)(round * THREADS + i));
        for (int i = 0; i < count; i++) {
            pthread_join(threads[i], &hash);
            /* With several queues, rusticl 22 gets some results wrong even without the layer. */
            SAY("%p", getenv("RUSTICL_ENABLE") ? NULL : hash);
        }
    }
}
