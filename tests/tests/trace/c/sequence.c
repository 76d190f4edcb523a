/* Follows scene.h. Makes a seeded sequence of valid and invalid calls, and prints every code,
 * count and result. Commands are kept in order, so that only a tool can change the output. */
enum { POOL = 4 };
static cl_command_queue queues[POOL], current;
static cl_mem buffers[POOL];
static cl_event events[POOL];
static int sets_destructors, callbacks_due, callbacks_come;
static uint64_t state;

static unsigned below(unsigned bound) { return ((state = state * 6364136223846793005 + 1442695040888963407) >> 33) % bound; }
#define RARELY(bad, good) (below(8) == 0 ? (bad) : (good))
#define SHOW(call) ({ cl_int code = (call); SAY("%.28s %d", #call, code); code; })

static void count_callback(void) { __atomic_add_fetch(&callbacks_come, 1, __ATOMIC_SEQ_CST); }

/* How often the other threads have fallen asleep, or -1 unless all of them are asleep now. */
static long naps_of_other_threads(void) {
    long naps = 0;
    DIR *threads = opendir("/proc/self/task");
    REQUIRE(threads);
    for (struct dirent *thread; naps >= 0 && (thread = readdir(threads));) {
        int id = atoi(thread->d_name);
        if (id == 0 || id == getpid()) continue;
        char line[256], activity = 0;
        long count = -1;
        sprintf(line, "/proc/self/task/%d/status", id);
        FILE *status = fopen(line, "r");
        while (status && fgets(line, sizeof line, status))
            sscanf(line, "State: %c", &activity), sscanf(line, "voluntary_ctxt_switches: %ld", &count);
        if (status) fclose(status);
        naps = activity == 'S' && count >= 0 ? naps + count : -1;
    }
    closedir(threads);
    return naps;
}

/* The driver's threads drop their references some time after a command has ended. One look at them
 * is not enough, since one may wake another that has been seen asleep. */
static void come_to_rest(void) {
    OK(clFinish(current));
    for (long before = -1, now; (now = naps_of_other_threads()) < 0 || now != before; before = now) usleep(1000);
}

static void replace_queue(void) {
    cl_ulong flags = RARELY(1 << 20, below(4));
    cl_ulong *list = RARELY(NULL, ((cl_ulong[]){CL_QUEUE_PROPERTIES, flags, 0}));
    cl_int status;
    cl_command_queue made = below(2) ? clCreateCommandQueue(context, device, flags, &status)
                                     : clCreateCommandQueueWithProperties(context, device, list, &status);
    if (SHOW(status)) return;
    cl_command_queue *place = &queues[below(POOL)];
    OK(clFinish(current));
    if (*place) SHOW(clReleaseCommandQueue(*place));
    current = *place = made;
}

static void replace_buffer(void) {
    static int zeros[ITEMS];
    cl_int status;
    cl_mem made = clCreateBuffer(context, RARELY(3, CL_MEM_COPY_HOST_PTR), RARELY(0, sizeof zeros), zeros, &status);
    if (SHOW(status)) return;
    /* Its destructor is due by the end, when every buffer has been released. */
    if (sets_destructors && below(2)) callbacks_due += !SHOW(clSetMemObjectDestructorCallback(made, (void *)count_callback, NULL));
    cl_mem *place = &buffers[below(POOL)];
    OK(clSetKernelArg(kernel, 0, sizeof made, &made));
    if (*place) SHOW(clReleaseMemObject(*place));
    *place = made;
}

static void enqueue(void) {
    cl_mem mem = buffers[below(POOL)], other = buffers[below(POOL)];
    cl_event list[] = {events[below(POOL)], NULL}, made = NULL, *event = below(2) ? &made : NULL;
    cl_event gate = below(6) == 0 ? (list[!!list[0]] = clCreateUserEvent(context, NULL)) : NULL;
    cl_uint count = !!list[0] + !!list[1];
    cl_event *waits = count ? list : NULL;
    if (!count) count = RARELY(1, 0);
    size_t offset = RARELY(1 << 20, 4 * below(8)), local = RARELY(7, 8);
    int value = below(100), status = 0;
    switch (below(7)) {
    case 0: SHOW(clEnqueueFillBuffer(current, mem, &value, 4, offset, 64, count, waits, event)); break;
    case 1: SHOW(clEnqueueCopyBuffer(current, mem, other, offset, 0, 64, count, waits, event)); break;
    case 2: SHOW(clEnqueueMarkerWithWaitList(current, count, waits, event)); break;
    case 3:
        if (!gate && !SHOW(clEnqueueReadBuffer(current, mem, CL_TRUE, offset, 4, &value, count, waits, event))) SAY("read %d", value);
        break;
    case 4:;
        int *mapped = gate ? NULL : clEnqueueMapBuffer(current, mem, CL_TRUE, CL_MAP_READ, offset, 4, count, waits, NULL, &status);
        if (!SHOW(status) && mapped) SAY("mapped %d", *mapped), SHOW(clEnqueueUnmapMemObject(current, mem, mapped, 0, NULL, event));
        break;
    default:
        SHOW(clSetKernelArg(kernel, RARELY(5, 1), RARELY(1, 4), &value));
        /* PoCL 3.1 crashes on a launch that has a count but no list. */
        SHOW(clEnqueueNDRangeKernel(current, kernel, RARELY(4, 1), NULL, &(size_t){ITEMS}, &local, waits ? count : 0, waits, event));
    }
    if (made && below(3) == 0) callbacks_due += !SHOW(clSetEventCallback(made, RARELY(9, CL_COMPLETE), (void *)count_callback, NULL));
    if (gate) SHOW(clSetUserEventStatus(gate, CL_COMPLETE)), SHOW(clReleaseEvent(gate));
    OK(clEnqueueBarrierWithWaitList(current, 0, NULL, NULL));
    if (!made) return;
    cl_event *place = &events[below(POOL)];
    if (*place) SHOW(clReleaseEvent(*place));
    *place = made;
}

static void ask(void) {
    cl_ulong answer[4] = {0};
    size_t size = 0, room = RARELY(1, sizeof answer);
    cl_event event = events[below(POOL)];
    SHOW(clGetCommandQueueInfo(current, below(2) ? CL_QUEUE_PROPERTIES : CL_QUEUE_PROPERTIES_ARRAY, room, answer, &size));
    SAY("%zu bytes: %x %x", size, (int)answer[0], (int)answer[1]);
    if (event && !SHOW(clWaitForEvents(1, &event)))
        SHOW(clGetEventProfilingInfo(event, RARELY(1, CL_PROFILING_COMMAND_END), room, answer, NULL));
}

static void count_references(void) {
    cl_uint counts[6] = {0};
    come_to_rest();
    clGetKernelInfo(kernel, CL_KERNEL_REFERENCE_COUNT, 4, &counts[0], NULL);
    clGetProgramInfo(program, CL_PROGRAM_REFERENCE_COUNT, 4, &counts[1], NULL);
    clGetMemObjectInfo(buffers[below(POOL)], CL_MEM_REFERENCE_COUNT, 4, &counts[2], NULL);
    clGetEventInfo(events[below(POOL)], CL_EVENT_REFERENCE_COUNT, 4, &counts[3], NULL);
    clGetCommandQueueInfo(current, CL_QUEUE_REFERENCE_COUNT, 4, &counts[4], NULL);
    clGetContextInfo(context, CL_CONTEXT_REFERENCE_COUNT, 4, &counts[5], NULL);
    SAY("references %u %u %u %u %u %u", counts[0], counts[1], counts[2], counts[3], counts[4], counts[5]);
}

static void run_sequence(uint64_t seed, int steps) {
    alarm(150);
    state = seed, current = queue, sets_destructors = seed % 2;
    while (steps--) {
        unsigned choice = below(40);
        (choice < 3 ? replace_queue : choice < 9 ? replace_buffer : choice < 14 ? ask : choice < 15 ? count_references : enqueue)();
    }
    come_to_rest();
    SHOW(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    for (int i = 0; i < POOL; i++) {
        if (events[i]) SHOW(clReleaseEvent(events[i]));
        if (buffers[i]) SHOW(clReleaseMemObject(buffers[i]));
        if (queues[i]) SHOW(clReleaseCommandQueue(queues[i]));
    }
    tear_down();
    for (int patience = 5000; patience-- && __atomic_load_n(&callbacks_come, __ATOMIC_SEQ_CST) < callbacks_due;) usleep(1000);
    SAY("%d of %d callbacks", callbacks_come, callbacks_due);
}
