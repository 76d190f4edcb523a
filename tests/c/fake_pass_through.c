/* A table library that, like ANGLE's pass-through back end, has a platform only if it finds a driver
 * beneath it. It reads OCL_ICD_VENDORS for that, or else the folder FOLDER, with no help from a loader.
 */
#include "fake.h"

static int finds_a_driver(void) {
    char file[4096];
    snprintf(file, sizeof file, "%s/beneath.icd", getenv("OCL_ICD_VENDORS") ? getenv("OCL_ICD_VENDORS") : FOLDER);
    return access(file, R_OK) == 0;
}

#define ANGLE
#define ON_LIST_PLATFORMS if (!finds_a_driver()) return *count = 0, CL_SUCCESS
#include "fake_computing.c"
