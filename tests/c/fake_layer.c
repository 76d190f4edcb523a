/* A layer that says when it starts, ends, or sees clGetPlatformIDs or clRetainContext.
 *
 * It has clInitLayer and clInitLayerWithProperties, unless OLD_ONLY or NEW_ONLY is defined.
 * ON_INIT is a C statement that runs last in either.
 */
#include "fake.h"

#ifndef API_VERSION
#define API_VERSION 100
#endif
#ifndef ON_INIT
#define ON_INIT
#endif

static void *const *target;
static void *table[SLOTS];
#define BENEATH(function) ((__typeof__(&function))target[SLOT_##function])

static cl_int CL_API_CALL get_platform_ids(cl_uint room, cl_platform_id *list, cl_uint *count) {
    SAY("%s sees clGetPlatformIDs", NAME);
    return BENEATH(clGetPlatformIDs)(room, list, count);
}

static cl_int CL_API_CALL retain_context(cl_context context) {
    SAY("%s sees clRetainContext", NAME);
    return BENEATH(clRetainContext)(context);
}

static cl_int initialise(const char *how, void *const *beneath, cl_uint *slots, void ***own) {
    SAY("%s starts by %s", NAME, how);
    target = beneath;
    table[SLOT_clGetPlatformIDs] = get_platform_ids;
    table[SLOT_clRetainContext] = retain_context;
    *slots = SLOTS;
    *own = table;
    ON_INIT;
    return CL_SUCCESS;
}

EXPORT cl_int CL_API_CALL clGetLayerInfo(cl_uint query, size_t size, void *value, size_t *size_ret) {
    cl_uint version = API_VERSION;
    if (query == 0x4240) return answer(&version, sizeof version, size, value, size_ret);
    return query == 0x4241 ? answer(NAME, sizeof NAME, size, value, size_ret) : CL_INVALID_VALUE;
}

#ifndef NEW_ONLY
EXPORT cl_int CL_API_CALL clInitLayer(cl_uint count, void *const *beneath, cl_uint *slots, void ***own) {
    return initialise("clInitLayer", beneath, slots, own);
}
#endif

#ifndef OLD_ONLY
EXPORT cl_int CL_API_CALL clInitLayerWithProperties(cl_uint count, void *const *beneath, cl_uint *slots, void ***own, const void *properties) {
    return initialise("clInitLayerWithProperties", beneath, slots, own);
}

EXPORT cl_int CL_API_CALL clDeinitLayer(void) {
    SAY("%s ends", NAME);
    return CL_SUCCESS;
}
#endif
