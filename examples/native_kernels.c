/* A kernel library for native_kernel.rs:  cc -shared -fPIC native_kernels.c -o kernels.so */
#include <stddef.h>

struct arguments {
    unsigned *numbers;
    size_t count;
};

void triple(struct arguments *arguments) {
    for (size_t index = 0; index < arguments->count; index++) arguments->numbers[index] *= 3;
}
