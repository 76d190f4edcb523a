/* Makes ROUNDS rounds of four typical calls, and prints the nanoseconds per call.
 *
 *   bench_calls loader|direct ROUNDS THREADS CONTEXTS
 *
 * A context is made on each of the last CONTEXTS platforms; the calls go to the very last.
 * `direct` is the floor: it calls the driver's table, and leaves the loader out.
 */
#include "client.h"
#include <time.h>

#define MIX(call)                                                                         \
    for (long round = rounds; round; round--) {                                           \
        call(clSetKernelArg)(object, 0, sizeof buffer, &buffer);                          \
        call(clEnqueueNDRangeKernel)(object, object, 1, NULL, &size, NULL, 0, NULL, NULL); \
        call(clEnqueueReadBuffer)(object, object, CL_FALSE, 0, size, &size, 0, NULL, NULL); \
        call(clReleaseEvent)(object);                                                     \
    }
#define LINKED(function) function
#define IN_TABLE(function) ((__typeof__(&function))table[SLOT_##function])

static long rounds;
static size_t size = 8;
static cl_mem buffer;

static void *through_loader(void *object) {
    MIX(LINKED)
    return NULL;
}

static void *direct(void *object) {
    void **table = *(void ***)object;
    MIX(IN_TABLE)
    return NULL;
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1e9 + time.tv_nsec;
}

int main(int argc, char **argv) {
    void *(*work)(void *) = strcmp(argv[1], "direct") == 0 ? direct : through_loader;
    rounds = atol(argv[2]);
    int others = atoi(argv[3]) - 1;
    for (int contexts = atoi(argv[4]); contexts; contexts--) buffer = (cl_mem)context_on(platform_at(platform_count() - contexts));

    pthread_t threads[64];
    double start = now();
    for (int i = 0; i < others; i++) pthread_create(&threads[i], NULL, work, buffer);
    work(buffer);
    for (int i = 0; i < others; i++) pthread_join(threads[i], NULL);
    SAY("%f", (now() - start) / rounds / 4);
}
