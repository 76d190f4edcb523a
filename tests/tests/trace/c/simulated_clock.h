/* A clock for the whole process, which moves only when the program or simulator.c moves it. */
#include <time.h>

uint64_t simulated_ns = 1000000000;

int clock_gettime(clockid_t clock, struct timespec *time) {
    *time = (struct timespec){simulated_ns / 1000000000, simulated_ns % 1000000000};
    return 0;
}

static void think(int microseconds) { simulated_ns += 1000ull * microseconds; }

/* Sets how long the next launches would take on one compute unit. */
static void work(int microseconds) { OK(clSetKernelArg(kernel, 1, sizeof microseconds, &microseconds)); }
