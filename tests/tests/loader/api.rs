//! The calls that the loader answers or redirects itself.

use clmux_tests::{Sandbox, driver, program};

use crate::between_healthy_drivers;

#[test]
fn with_no_platform_each_call_gives_the_specs_error() {
    let body = r#"cl_uint count = 9; cl_int status = clGetPlatformIDs(0, NULL, &count);
        SAY("%d %u", status, count);
        SAY("%d", clGetPlatformInfo(NULL, CL_PLATFORM_NAME, 0, NULL, &(size_t){0}));
        SAY("%d", clGetDeviceIDs(NULL, CL_DEVICE_TYPE_ALL, 0, NULL, &count));
        REQUIRE(!clCreateContextFromType(NULL, CL_DEVICE_TYPE_ALL, NULL, NULL, &status));
        SAY("%d", status);
        REQUIRE(!clGetExtensionFunctionAddressForPlatform(NULL, "clWhoseFAKE"));
        SAY("%d", clUnloadCompiler())"#;
    let outcome = Sandbox::new().main(body).prints(&["-1001 0", "-32", "-32", "-32", "0"]);
    assert_eq!(outcome.stderr, "");
}

#[test]
fn a_short_list_is_filled_as_far_as_it_goes_and_bad_arguments_are_refused() {
    let body = r#"cl_platform_id list[2] = {0}; cl_uint count; cl_int status;
        REQUIRE(clGetPlatformIDs(1, list, &count) == CL_SUCCESS && count == 2 && list[0] && !list[1]);
        SAY("%d %d", clGetPlatformIDs(0, list, &count), clGetPlatformIDs(1, NULL, NULL));
        SAY("%d %d", clWaitForEvents(0, (cl_event *)list), clWaitForEvents(1, NULL));
        clCreateContext(NULL, 0, NULL, NULL, NULL, &status); SAY("%d", status);
        clCreateContext(NULL, 1, &(cl_device_id){0}, NULL, NULL, &status); SAY("%d", status);
        REQUIRE(!clGetExtensionFunctionAddress(NULL) && !clGetExtensionFunctionAddressForPlatform(list[0], NULL))"#;
    between_healthy_drivers().main(body).prints(&["-30 -30", "-30 -30", "-30", "-33"]);
}

#[test]
fn a_wild_platform_is_invalid() {
    let body = r#"static char text[] = "this is no table, but it is readable"; static void *close_by[] = {text};
        void *wild[] = {(void *)1, (void *)0x1000, (void *)-8, text, close_by};
        platform_count();
        for (size_t i = 0; i < LENGTH(wild); i++) {
            cl_context_properties properties[] = {CL_CONTEXT_PLATFORM, (cl_context_properties)wild[i], 0};
            cl_int status;
            clCreateContextFromType(properties, CL_DEVICE_TYPE_ALL, NULL, NULL, &status);
            SAY("%d %d", status, clGetDeviceIDs(wild[i], CL_DEVICE_TYPE_ALL, 0, NULL, &(cl_uint){0}));
        }"#;
    between_healthy_drivers().main(body).prints(&["-32 -32"; 5]);
}

const ON_DEFAULT: &str = r#"SAY("%s", platform_name(NULL));
    SAY("%s", device_name(first_device(NULL)));
    print_members(clCreateContextFromType(NULL, CL_DEVICE_TYPE_ALL, NULL, NULL, NULL));
    cl_context_properties others[] = {CL_CONTEXT_INTEROP_USER_SYNC, 0, 0};
    print_members(clCreateContextFromType(others, CL_DEVICE_TYPE_ALL, NULL, NULL, NULL))"#;

#[test]
fn null_means_the_default_platform() {
    let sandbox = Sandbox::new();
    sandbox.install("a", &driver("a"));
    sandbox.install("pair", &driver("p").with("PLATFORMS=2"));
    let with_default =
        |value| sandbox.main(ON_DEFAULT).env("OCL_ICD_DEFAULT_PLATFORM", value).logging("warn");
    sandbox.main(ON_DEFAULT).prints(&["a", "a-c0", "a-c0", "a-c0"]);
    with_default("2").prints(&["p1", "p1-c0", "p1-c0", "p1-c0"]);
    for wrong in ["3", "-1", "two", "99999999999999999999999"] {
        with_default(wrong)
            .prints(&["a", "a-c0", "a-c0", "a-c0"])
            .warns_once(&["OCL_ICD_DEFAULT_PLATFORM", wrong]);
    }
}

#[test]
fn the_default_platform_is_added_to_the_properties_only_for_a_driver_that_insists() {
    let body = "REQUIRE(clCreateContextFromType(NULL, CL_DEVICE_TYPE_ALL, NULL, NULL, NULL))";
    let sandbox = Sandbox::new();
    sandbox.install(
        "one",
        &driver("one").with(r#"ON_CONTEXT=SAY("%s", properties ? "named" : "none")"#),
    );
    sandbox.main(body).prints(&["none"]);
    sandbox.install(
        "one",
        &driver("one")
            .with("ON_CONTEXT=if (!properties) { *error = CL_INVALID_PLATFORM; return NULL; }"),
    );
    sandbox.main(body).ok();
}

#[test]
fn the_loader_says_who_it_is() {
    let body = r#"cl_int (CL_API_CALL *info)(cl_uint, size_t, void *, size_t *) = clGetExtensionFunctionAddress("clGetICDLoaderInfoOCLICD");
        char text[64]; size_t size;
        for (cl_uint query = 1; query <= 3; query++) {
            REQUIRE(info(query, sizeof text, text, &size) == CL_SUCCESS && size == strlen(text) + 1);
            SAY("%s", text);
        }
        SAY("%d %d", info(3, 5, text, NULL), info(5, sizeof text, text, NULL))"#;
    Sandbox::new().main(body).prints(&[
        "OpenCL 3.1",
        env!("CARGO_PKG_VERSION"),
        "clmux",
        "-30 -30",
    ]);
}

#[test]
fn an_extension_function_comes_from_the_driver_with_its_suffix() {
    let sandbox = Sandbox::new();
    sandbox.install("a", &driver("a").text("SUFFIX", "AAA"));
    let before_1_2 = "ON_LOAD=table[SLOT_clGetExtensionFunctionAddressForPlatform] = NULL";
    sandbox.install("b", &driver("b").text("SUFFIX", "BBB").with(before_1_2));
    let asker = program(
        r#"static const char *whose(void *function) { return function ? ((const char *(CL_API_CALL *)(void))function)() : "-"; }
        int main(int argc, char **argv) {
            while (*++argv) {
                printf("%s ", whose(clGetExtensionFunctionAddress(*argv)));
                printf("%s ", whose(clGetExtensionFunctionAddressForPlatform(platform_at(0), *argv)));
                SAY("%s", whose(clGetExtensionFunctionAddressForPlatform(platform_at(1), *argv)));
            }
        }"#,
    );
    let names = ["clWhoseAAA", "clWhoseBBB", "clWhoseCCC", "clFinish", ""];
    sandbox.run(&asker).args(names).prints(&["a a -", "b - b", "- - -", "- - -", "- - -"]);
}

#[test]
fn a_program_does_not_get_the_functions_that_a_driver_has_for_its_loader() {
    let sandbox = Sandbox::new();
    sandbox.install("a", &driver("a").with("ICD2").with("ON_PLATFORM_EXTENSION=return whose"));
    let body = r#"while (*++argv) SAY("%d", !!clGetExtensionFunctionAddressForPlatform(platform_at(0), *argv))"#;
    let names = [
        "clIcdGetPlatformIDsKHR",
        "clIcdGetFunctionAddressForPlatformKHR",
        "clIcdSetPlatformDispatchDataKHR",
        "clOtherKHR",
    ];
    sandbox.main(body).args(names).prints(&["0", "0", "0", "1"]);
}

#[test]
fn an_empty_slot_of_3_1_is_filled_from_the_extension_that_it_came_from() {
    let body = r#"extern cl_int CL_API_CALL clGetKernelSuggestedLocalWorkSize(void *, void *, cl_uint, void *, void *, void *);
        SAY("%d", clGetKernelSuggestedLocalWorkSize(context_on(platform_at(0)), 0, 0, 0, 0, 0))"#;
    let offer = r#"if (IS("clGetKernelSuggestedLocalWorkSizeKHR")) return slot_clGetKernelSuggestedLocalWorkSize"#;
    let empty = driver("a").with("ON_LOAD=keep_only_the_basics()");
    let claiming = empty.clone().text("VERSION", "OpenCL 3.1");
    for (driver, status) in [
        (claiming.clone().with(&format!("ON_PLATFORM_EXTENSION={offer}")), "0"),
        (claiming.clone().with("ICD2").with(&format!("ON_EXTENSION={offer}")), "0"),
        (empty.with(&format!("ON_EXTENSION={offer}")), "-59"),
        (claiming, "-59"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.install("a", &driver);
        sandbox.main(body).prints(&[status]);
    }
}
