/* Prints everything by which a program could tell that its commands are being timed. */
static void say_queue(cl_command_queue of) {
    cl_ulong flags = 99, list[8] = {0};
    size_t size = 99;
    cl_int status = clGetCommandQueueInfo(of, CL_QUEUE_PROPERTIES, sizeof flags, &flags, NULL);
    SAY("flags: %d %d", status, (int)flags);
    SAY("flags in too little room: %d", clGetCommandQueueInfo(of, CL_QUEUE_PROPERTIES, 1, &flags, NULL));
    status = clGetCommandQueueInfo(of, CL_QUEUE_PROPERTIES_ARRAY, sizeof list, list, &size);
    SAY("list: %d %zu %x %x %x", status, size, (int)list[0], (int)list[1], (int)list[2]);
}

static void say_references(cl_command_queue of, cl_event event) {
    cl_uint counts[4];
    OK(clGetEventInfo(event, CL_EVENT_REFERENCE_COUNT, 4, &counts[0], NULL));
    OK(clGetCommandQueueInfo(of, CL_QUEUE_REFERENCE_COUNT, 4, &counts[1], NULL));
    OK(clGetContextInfo(context, CL_CONTEXT_REFERENCE_COUNT, 4, &counts[2], NULL));
    OK(clGetMemObjectInfo(buffer, CL_MEM_REFERENCE_COUNT, 4, &counts[3], NULL));
    SAY("references: %u %u %u %u", counts[0], counts[1], counts[2], counts[3]);
}

static void say_profile(cl_event event) {
    cl_ulong time = 99;
    cl_int status = clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof time, &time, NULL);
    SAY("profile: %d, %s", status, time == 99 ? "untouched" : "written");
}

static void observe(cl_command_queue of, cl_int made) {
    SAY("made: %d", made);
    if (made != CL_SUCCESS) return;
    say_queue(of);
    cl_event gate = clCreateUserEvent(context, NULL), event;
    launch_on(of, &gate, &event);
    launch_on(of, &event, NULL);
    say_references(of, event);
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clFinish(of));
    /* The driver's threads drop their own references a moment later. */
    usleep(300000);
    say_references(of, event);
    say_profile(event);
    OK(clReleaseCommandQueue(of));
    say_profile(event);
    OK(clReleaseEvent(event));
    OK(clReleaseEvent(gate));
}

static void observe_all(void) {
    enum { UNORDERED = CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE };
    cl_int status;
    cl_ulong flags[] = {0, CL_QUEUE_PROFILING_ENABLE, UNORDERED, 1 << 20};
    for (size_t i = 0; i < LENGTH(flags); i++) {
        cl_command_queue made = clCreateCommandQueue(context, device, flags[i], &status);
        observe(made, status);
        made = clCreateCommandQueueWithProperties(context, device, (cl_ulong[]){CL_QUEUE_PROPERTIES, flags[i], 0}, &status);
        observe(made, status);
    }
    cl_ulong *lists[] = {NULL, (cl_ulong[]){0}, (cl_ulong[]){0x7777, 1, 0}};
    for (size_t i = 0; i < LENGTH(lists); i++) {
        cl_command_queue made = clCreateCommandQueueWithProperties(context, device, lists[i], &status);
        observe(made, status);
    }
    SAY("marker with no event: %d", clEnqueueMarker(queue, NULL));
    SAY("result: %d", first_number());
}
