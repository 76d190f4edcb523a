/* A stand-in for libocloc.so that answers queries as newer releases do.
 *
 * VERSION   what oclocVersion returns; without it there is no such function
 * STATUS    what every command returns
 * ANSWER    the log of every command
 *
 * It notes each command line and each freeing in the file `calls`. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifndef STATUS
#define STATUS 0
#endif

#ifdef VERSION
int oclocVersion(void) { return VERSION; }
#endif

static const char *answer(const char *line) {
#ifdef ANSWER
    return ANSWER;
#endif
    if (strstr(line, "-device nope")) return "Error: Cannot get HW Info for device nope.\n\n";
    if (strstr(line, "CL_DEVICE_EXTENSIONS_WITH_VERSION"))
        return strstr(line, "-device") ? "cl_khr_fp16:1.0.0 cl_khr_fp64:1.0.0\n" : "cl_khr_fp16:1.0.0\n";
    if (strstr(line, "CL_DEVICE_OPENCL_C_FEATURES")) return "__opencl_c_int64:3.0.0 __opencl_c_images:3.0.0\n";
    if (strstr(line, "CL_DEVICE_OPENCL_C_ALL_VERSIONS")) return "\"OpenCL C\":1.2.0 \"OpenCL C\":3.0.0\n";
    if (strstr(line, "CL_DEVICE_PROFILE")) return "FULL_PROFILE\n\n";
    return "";
}

static void note(const char *line) {
    FILE *calls = fopen("calls", "a");
    fprintf(calls, "%s\n", line);
    fclose(calls);
}

/* With no NUL after it. */
static uint8_t *bytes_of(const char *text) { return memcpy(malloc(strlen(text)), text, strlen(text)); }

int oclocInvoke(unsigned argc, const char **argv, uint32_t sources, const uint8_t **source_data,
                const uint64_t *source_lengths, const char **source_names, uint32_t headers,
                const uint8_t **header_data, const uint64_t *header_lengths, const char **header_names,
                uint32_t *count, uint8_t ***data, uint64_t **lengths, char ***names) {
    char line[1024] = "ocloc";
    for (unsigned i = 1; i < argc; i++) strcat(strcat(line, " "), argv[i]);
    note(line);
    printf("Command was: %s\n", line);

    const char *outputs[2][2] = {{sources ? "k.spv" : argv[2], "fake"}, {"stdout.log", answer(line)}};
    *count = 2;
    *data = calloc(2, sizeof **data), *lengths = calloc(2, sizeof **lengths), *names = calloc(2, sizeof **names);
    for (int i = 0; i < 2; i++) {
        (*names)[i] = strdup(outputs[i][0]);
        (*data)[i] = bytes_of(outputs[i][1]);
        (*lengths)[i] = strlen(outputs[i][1]);
    }
    return STATUS;
}

int oclocFreeOutput(uint32_t *count, uint8_t ***data, uint64_t **lengths, char ***names) {
    for (uint32_t i = 0; i < *count; i++) free((*data)[i]), free((*names)[i]);
    free(*data), free(*lengths), free(*names);
    note("free");
    return 0;
}
