#include "cases.h"

#define allocate(flags) ((char *)clSVMAlloc(context, flags, 2 * BYTES, 0))
#define map(flags, from, size) clEnqueueSVMMap(queue, CL_TRUE, flags, from, size, NO_EVENTS)
#define unmap(from) clEnqueueSVMUnmap(queue, from, NO_EVENTS)
#define poke_at(on, from, ...) (clSetKernelArgSVMPointer(poke, 0, from), launch(on, poke, 1, __VA_ARGS__))
#define free_later(on, memory, ...) clEnqueueSVMFree(on, 1, (void *[]){memory}, NULL, NULL, __VA_ARGS__)

static void arguments(void) {
    char *memory = clSVMAlloc(context, 0, BYTES, 0);
    CASE("buffer-size", "clSVMAlloc: size is 0") clSVMAlloc(context, 0, PICK(4, 0), 0);
    CASE("invalid-value", "alignment is 24") clSVMAlloc(context, 0, 4, PICK(32, 24));
    CASE("invalid-flags", "CL_MEM_SVM_ATOMICS needs CL_MEM_SVM_FINE_GRAIN_BUFFER") clSVMAlloc(context, PICK(0, CL_MEM_SVM_ATOMICS), 4, 0);
    CASE("svm-pointer", "lies 8 bytes into svm") clSVMFree(context, (char *)clSVMAlloc(context, 0, 64, 0) + PICK(0, 8));
    CASE("svm-pointer", "which clSVMAlloc has not returned") clSVMFree(context, PICK(NULL, numbers));
    CASE("svm-pointer", "`global int *to`, is 0x…, which lies in no allocation") clSetKernelArgSVMPointer(scale, 0, PICK(memory + 128, (char *)numbers));
    CASE("argument-value", "`int count`, is not a pointer") clSetKernelArgSVMPointer(scale, PICK(0, 2), memory);
    CASE("copy-overlap", "are 8 bytes apart, but size is 16") clEnqueueSVMMemcpy(queue, CL_TRUE, memory, memory + PICK(16, 8), 16, NO_EVENTS);
    CASE("out-of-bounds", "16 bytes from offset 244 do not fit in svm") clEnqueueSVMMemcpy(queue, CL_TRUE, numbers, memory + PICK(240, 244), 16, NO_EVENTS);
    CASE("fill-pattern", "size, 6, is not a multiple") clEnqueueSVMMemFill(queue, memory, numbers, 4, PICK(8, 6), NO_EVENTS);
}

static void maps(void) {
    char *memory = allocate(0);
    CASE("mapped-for-writing", "argument 0 of poke, `global char *bytes`, is svm…, which is mapped for writing") {
        map(CL_MAP_WRITE, memory, 2 * BYTES);
        if (!is_wrong) unmap(memory);
        poke_at(queue, memory, NO_EVENTS);
        if (is_wrong) unmap(memory);
    }
    /* A kernel may have the rest of a pool. */
    CASE("mapped-for-writing", "clEnqueueSVMMemFill: this writes svm") {
        map(CL_MAP_WRITE, memory + BYTES, BYTES), poke_at(queue, memory, NO_EVENTS);
        clEnqueueSVMMemFill(queue, memory + PICK(0, BYTES), numbers, 4, 4, NO_EVENTS), unmap(memory + BYTES);
    }
    /* Maps may overlap. */
    CASE("not-mapped", "is not mapped") {
        map(CL_MAP_WRITE, memory, BYTES), map(CL_MAP_WRITE, memory + 128, BYTES), unmap(memory), unmap(memory + 128);
        if (is_wrong) unmap(memory);
    }
}

static void frees(void) {
    /* The gate stays shut, so the mistake does no harm. */
#define FREE_UNDER_KERNEL(flags) { \
        char *memory = allocate(flags); \
        cl_command_queue own = clCreateCommandQueue(context, device, 0, NULL); \
        poke_at(own, memory, is_wrong, PICK(NULL, &gate), NULL), PICK(clFinish(own), 0), clSVMFree(context, memory); \
    }
    CASE("freed-in-use", "clSVMFree: poke has svm… (argument 0, `global char *bytes`), and the program has not waited…poke was enqueued at") FREE_UNDER_KERNEL(0)
    CASE("freed-in-use", "poke has svm") FREE_UNDER_KERNEL(CL_MEM_SVM_FINE_GRAIN_BUFFER)
    CASE("freed-in-use", "clSVMFree: mem… lies in svm…, and must be released first") {
        char *memory = allocate(0);
        cl_mem buffer = clCreateBuffer(context, CL_MEM_USE_HOST_PTR, BYTES, memory, NULL);
        if (!is_wrong) clReleaseMemObject(buffer);
        clSVMFree(context, memory);
    }
    /* An allocation lasts until the command that frees it runs. */
    CASE("use-after-release", "is svm…, which has been freed since it was set") {
        char *memory = allocate(0);
        free_later(second, memory, 1, &gate, NULL), REQUIRE(!poke_at(queue, memory + 128, NO_EVENTS));
        REQUIRE(!clEnqueueSVMMemcpy(queue, CL_TRUE, numbers, memory, 4, NO_EVENTS));
        clSetUserEventStatus(gate, CL_COMPLETE), clFinish(second);
        if (is_wrong) launch(queue, poke, 1, NO_EVENTS);
    }
    CASE("double-release", "which has been freed") {
        char *memory = allocate(0);
        free_later(queue, memory, 1, &gate, NULL), clSVMFree(context, PICK(NULL, memory)), clSetUserEventStatus(gate, CL_COMPLETE);
    }
    CASE("use-after-release", "argument 0 of poke, `global char *bytes`, is svm…, which an earlier command frees") {
        cl_command_queue held = clCreateCommandQueue(context, device, 0, NULL);
        char *memory = allocate(0);
        free_later(held, memory, 1, &gate, NULL), poke_at(PICK(queue, held), memory, NO_EVENTS);
    }
}

static void cases(void) {
    if (has_svm) arguments(), maps(), frees();
}
