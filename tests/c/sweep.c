/* Calls every function of the table on the last platform, and prints how many it checked.
 *
 *   sweep forward [N]   distinct values reach the right slot, and its result comes back;
 *                       first, a context is made on each of the last N platforms
 *   sweep null          a NULL object gives its error
 *   sweep wild          so does one that cannot be read, which takes the checker
 *   sweep lacking       a function that the driver lacks gives CL_INVALID_OPERATION
 */
#include "client.h"
#include "null_errors.h"

#define ARG(type, index) (type)values[index]

static uint64_t values[16], expected[16];

#define LINKED_CORE(name) (void *)linked_##name
#define LINKED_EXPORTED(name) (void *)linked_##name
#define LINKED_FETCHED(name) NULL
#define SLOT(index, name, linkage, routing, result, errcode, parameters, arguments, names) \
    extern type_##result CL_API_CALL linked_##name parameters IMPORTED_AS(#name);                 \
    static intptr_t call_##name(void *function) {                                                 \
        uint64_t given[LENGTH(expected)] = {UNPACK arguments};                                    \
        memcpy(expected, given, sizeof given);                                                    \
        return ((__typeof__(&linked_##name))function)arguments;                                   \
    }
#include "generated/slots.h"
#undef SLOT

static const struct function {
    const char *name;
    enum linkage linkage;
    enum routing routing;
    enum result result;
    int errcode;
    void *export;
    intptr_t (*call)(void *);
} functions[] = {
#define SLOT(index, name, linkage, routing, result, errcode, ...) \
    {#name, linkage, routing, result, errcode, LINKED_##linkage(name), call_##name},
#include "generated/slots.h"
#undef SLOT
};

static struct record *record;
static cl_int error;

/* Fills `values` for a call on `object`, or on `platform` where the function takes one. */
static void aim(int slot, cl_platform_id platform, void *object) {
    static cl_context_properties properties[3] = {CL_CONTEXT_PLATFORM};
    static void *list[1];
    for (size_t i = 0; i < LENGTH(values); i++) values[i] = 0x9100000082000000 + (slot << 8) + i * 0x100000001;
    properties[1] = (cl_context_properties)platform;
    list[0] = object;
    switch (functions[slot].routing) {
    case BY_PLATFORM: values[0] = (uintptr_t)platform; break;
    case BY_PROPERTIES: values[0] = (uintptr_t)properties; break;
    case BY_EVENT_LIST: values[1] = (uintptr_t)list; break;
    default: values[0] = (uintptr_t)object;
    }
    if (slot == SLOT_clGetExtensionFunctionAddressForPlatform) values[1] = (uintptr_t) "clNothing";
    if (functions[slot].errcode >= 0) values[functions[slot].errcode] = (uintptr_t)&error;
    error = 1;
}

static int forwards(int slot, void *entry) {
    record->echo = 1;
    record->slot = -1;
    intptr_t result = functions[slot].call(entry);
    record->echo = 0;
    return record->slot == slot && memcmp(record->arguments, expected, sizeof expected) == 0 && error == 1 &&
           (functions[slot].result == NOTHING || result == ECHO(slot));
}

static int fails(int slot, void *entry, cl_int code) {
    intptr_t result = functions[slot].call(entry);
    if (functions[slot].result == STATUS) return result == code;
    return (functions[slot].result == NOTHING || !result) && (functions[slot].errcode < 0 || error == code);
}

int main(int argc, char **argv) {
    const char mode = argv[1][0];
    cl_uint count = platform_count();
    cl_platform_id platform = platform_at(count - 1);
    for (int contexts = argc > 2 ? atoi(argv[2]) : 0; contexts; contexts--) context_on(platform_at(count - contexts));
    REQUIRE(clGetPlatformInfo(platform, FAKE_RECORD, sizeof record, &record, NULL) == CL_SUCCESS);
    cl_device_id object = first_device(platform);

    int checked = 0;
    /* Backwards, so that making a context, which enables the fast path, comes last. */
    for (int slot = SLOTS - 1; slot >= 0; slot--) {
        const struct function *function = &functions[slot];
        int is_basic = slot <= SLOT_clCreateContextFromType || slot == SLOT_clGetContextInfo;
        if (function->routing == BY_LOADER || (mode == 'l' && is_basic)) continue;
        if (mode == 'n' && function->routing == BY_PLATFORM && slot != SLOT_clUnloadPlatformCompiler) continue;
        if (mode == 'w' && function->routing != BY_OBJECT && function->routing != BY_EVENT_LIST) continue;
        void *fetched = function->linkage == CORE ? NULL : clGetExtensionFunctionAddress(function->name);
        void *entries[] = {function->export, fetched};
        for (size_t i = 0; i < LENGTH(entries); i++) {
            if (!entries[i]) continue;
            aim(slot, mode == 'n' ? NULL : platform, mode == 'n' ? NULL : mode == 'w' ? (void *)16 : object);
            if (mode == 'w' && function->routing == BY_EVENT_LIST) values[0] = 1;
            int right = mode == 'f' ? forwards(slot, entries[i]) : fails(slot, entries[i], mode == 'l' ? CL_INVALID_OPERATION : error_for_null(function->name));
            if (!right) SAY("wrong: %s", function->name);
            checked++;
        }
    }
    SAY("%d checked", checked);
}
