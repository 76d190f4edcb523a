/* Recorded transfers. They need version 0.9.5 of the extension, which is newer than the system's header. */
#include "cases.h"

#define FETCH(name, ...) ((cl_int (*)(__VA_ARGS__))clGetExtensionFunctionAddressForPlatform(platform_at(0), #name))
#define START void *, void *, void *
#define END cl_uint, void *, void *, void *
#define copy(...) FETCH(clCommandCopyBufferKHR, START, cl_mem, cl_mem, size_t, size_t, size_t, END)(commands, NULL, NULL, __VA_ARGS__)
#define paint(...) FETCH(clCommandFillBufferKHR, START, cl_mem, void *, size_t, size_t, size_t, END)(commands, NULL, NULL, __VA_ARGS__)
#define NO_POINTS 0, NULL, NULL, NULL
#define FRESH(rule, words) CASE(rule, words) if ((commands = create(1, &queue, NULL, NULL)))

static void cases(void) {
    clCreateCommandBufferKHR_fn create = clGetExtensionFunctionAddressForPlatform(platform_at(0), "clCreateCommandBufferKHR");
    cl_command_buffer_khr commands;
    cl_sync_point_khr point;
    FRESH("out-of-bounds", "clCommandCopyBufferKHR: 8 bytes from offset 252") copy(a, b, 0, PICK(248, 252), 8, NO_POINTS);
    FRESH("copy-overlap", "overlaps the destination") copy(a, a, 0, PICK(16, 12), 16, NO_POINTS);
    FRESH("fill-pattern", "clCommandFillBufferKHR: pattern_size is 12") paint(a, numbers, PICK(16, 12), 0, 48, NO_POINTS);
    FRESH("context-mismatch", "belongs to context2") copy(a, clCreateBuffer(PICK(context, other_context), 0, BYTES, NULL, NULL), 0, 0, 4, NO_POINTS);
    FRESH("command-buffer", "takes no more commands") PICK(0, FETCH(clFinalizeCommandBufferKHR, void *)(commands)), copy(a, b, 0, 0, 4, NO_POINTS);
    FRESH("command-buffer", "which no command of") copy(a, b, 0, 0, 4, 0, NULL, &point, NULL), point += 7 * is_wrong, copy(b, a, 0, 0, 4, 1, &point, NULL, NULL);
}
