/* Follows an array `fetched`, and calls each of those functions by its address, on each platform.
 * The driver of extensions.c notes the arguments. */
typedef uint32_t any(uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t,
                     uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t);

int main(void) {
    /* Every argument is an address below 4 GiB that can be read and written. */
    char *pages = mmap(NULL, 1 << 16, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_32BIT, -1, 0);
    uintptr_t a[16];
    for (int i = 0; i < 16; i++) a[i] = (uintptr_t)pages + 1024 * i;
    for (cl_uint index = 0; index < platform_count(); index++) {
        cl_platform_id platform = platform_at(index);
        for (size_t i = 0; i < LENGTH(fetched); i++) {
            any *function = clGetExtensionFunctionAddressForPlatform(platform, fetched[i].name);
            REQUIRE(function == clGetExtensionFunctionAddressForPlatform(platform, fetched[i].name));
            struct record *record;
            REQUIRE(clGetPlatformInfo(platform, FAKE_RECORD, sizeof record, &record, NULL) == CL_SUCCESS);
            memset(record, 0, sizeof *record), memset(pages, 1, 1 << 16);
            uint32_t result = function(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10], a[11], a[12], a[13], a[14], a[15]);
            int is_right = fetched[i].returns ? result == 77 : 1;
            for (int place = 0; place < fetched[i].arity; place++) is_right &= (uint32_t)record->arguments[place] == a[place];
            if (!is_right) SAY("wrong: %s", fetched[i].name);
        }
    }
}
