/* Follows fake_driver.c. It has every extension function, and REVISION of each provisional one. */
static uintptr_t any(uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d, uintptr_t e, uintptr_t f, uintptr_t g, uintptr_t h,
                     uintptr_t i, uintptr_t j, uintptr_t k, uintptr_t l, uintptr_t m, uintptr_t n, uintptr_t o, uintptr_t p) {
    memcpy(record.arguments, (uint64_t[]){a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p}, sizeof record.arguments);
    return 77;
}

static void *any_function(void *platform, const char *name) { return any; }

static cl_int with_versions(struct object *device, cl_uint query, size_t size, void *value, size_t *size_ret) {
    cl_name_version versions[] = {
        {REVISION, "cl_khr_command_buffer"},
        {REVISION, "cl_khr_command_buffer_multi_device"},
        {REVISION, "cl_khr_command_buffer_mutable_dispatch"},
        {REVISION, "cl_khr_unified_svm"},
    };
    if (query == CL_DEVICE_EXTENSIONS_WITH_VERSION && REVISION) return VALUE_ANSWER(versions);
    return device_info(device, query, size, value, size_ret);
}

__attribute__((constructor(300))) static void add_extensions(void) {
    behaviour[SLOT_clGetExtensionFunctionAddressForPlatform] = any_function;
    behaviour[SLOT_clGetDeviceInfo] = with_versions;
}
