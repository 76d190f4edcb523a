//! `CLMUX_DEVICE_TYPE` and `CLMUX_HIDE_EXTENSIONS`

use clmux_tests::{Sandbox, driver, program};

use crate::support::{Tuning, with_real};

/// For each type: the status and the devices of a listing. A context must have the same.
const BY_TYPE: &str = r#"
    cl_device_type types[] = {CL_DEVICE_TYPE_GPU, CL_DEVICE_TYPE_CPU, CL_DEVICE_TYPE_DEFAULT,
        CL_DEVICE_TYPE_ACCELERATOR | CL_DEVICE_TYPE_CUSTOM, CL_DEVICE_TYPE_ALL};
    for (size_t t = 0; t < LENGTH(types); t++) {
        cl_device_id devices[8], members[8];
        cl_uint count = 99;
        cl_int status = clGetDeviceIDs(platform_at(0), types[t], 8, devices, &count), made;
        printf("%d", status);
        for (cl_uint i = 0; i < count; i++) {
            cl_device_type type;
            REQUIRE(!clGetDeviceInfo(devices[i], CL_DEVICE_TYPE, sizeof type, &type, NULL));
            printf(" %s=%d", device_name(devices[i]), (int)type);
        }
        SAY("");
        size_t size = 0;
        cl_context context = clCreateContextFromType(NULL, types[t], NULL, NULL, &made);
        if (context) clGetContextInfo(context, CL_CONTEXT_DEVICES, sizeof members, members, &size);
        REQUIRE(made == status && size == count * sizeof *members && !memcmp(members, devices, size));
    }"#;

#[test]
fn listings_contexts_and_queries_agree_on_the_type() {
    let sandbox = Sandbox::new();
    sandbox.install("f", &driver("f").text("DEVICES", "cagu"));
    let as_type = |name| sandbox.main(BY_TYPE).env("CLMUX_DEVICE_TYPE", name);
    let all = "0 f-c0=4 f-a1=4 f-g2=4";
    as_type("gpu").prints(&[all, "-1", "0 f-c0=4", "0 f-u3=16", all]);
    let all = "0 f-c0=2 f-a1=2 f-g2=2";
    as_type(" CPU\r").prints(&["-1", all, "0 f-c0=2", "0 f-u3=16", all]);
    // The choice goes by what the devices really are.
    let one = "0 f-a1=4";
    as_type("gpu").env("CLMUX_DEVICES", "accelerator").prints(&[one, "-1", one, "-1", one]);
}

#[test]
fn a_bad_call_fails_as_it_does_without_the_controls() {
    let calls = r#"
        cl_platform_id platform = platform_at(0);
        cl_device_id device = first_device(platform);
        cl_uint count;
        char little[4];
        SAY("%d", clGetDeviceIDs(platform, CL_DEVICE_TYPE_CPU, 0, &device, &count));
        SAY("%d", clGetDeviceIDs(platform, CL_DEVICE_TYPE_GPU, 1, NULL, NULL));
        SAY("%d", clGetDeviceInfo(device, CL_DEVICE_TYPE, sizeof little, little, NULL));
        SAY("%d", clGetDeviceInfo(device, CL_DEVICE_EXTENSIONS, sizeof little, little, NULL));
        SAY("%d", clGetDeviceInfo(NULL, CL_DEVICE_TYPE, 0, NULL, NULL));
        SAY("%d", clGetDeviceInfo(NULL, CL_DEVICE_EXTENSIONS, 0, NULL, NULL))"#;
    let sandbox = with_real("pocl");
    let (plain, codes) =
        (sandbox.main(calls).unchecked(), ["-30", "-30", "-30", "-30", "-33", "-33"]);
    plain.clone().prints(&codes);
    plain.env("CLMUX_DEVICE_TYPE", "gpu").env("CLMUX_HIDE_EXTENSIONS", "*64").prints(&codes);
}

/// The four lists, each on a line, read into exactly the room that they are said to need.
const EXTENSIONS: &str = r#"
#define SHOW(get, object, query, has_versions) do { \
    size_t size; \
    REQUIRE(!get(object, query, 0, NULL, &size)); \
    cl_name_version *list = malloc(size + 1); \
    REQUIRE(!get(object, query, size, list, NULL)); \
    if (!has_versions) REQUIRE(strlen((char *)list) + 1 == size), printf("%s", (char *)list); \
    else for (size_t i = 0; i < size / sizeof *list; i++) printf("%s@%x ", list[i].name, list[i].version); \
    SAY(""); \
} while (0)
int main(void) {
    SHOW(clGetPlatformInfo, platform_at(0), CL_PLATFORM_EXTENSIONS, 0);
    SHOW(clGetPlatformInfo, platform_at(0), CL_PLATFORM_EXTENSIONS_WITH_VERSION, 1);
    SHOW(clGetDeviceInfo, first_device(platform_at(0)), CL_DEVICE_EXTENSIONS, 0);
    SHOW(clGetDeviceInfo, first_device(platform_at(0)), CL_DEVICE_EXTENSIONS_WITH_VERSION, 1);
}"#;

#[test]
fn hidden_extensions_leave_all_four_lists_and_the_others_stay() {
    for driver in ["pocl", "rusticl"] {
        let sandbox = with_real(driver);
        let lists = |patterns| -> Vec<Vec<String>> {
            let run = sandbox.real(&program(EXTENSIONS)).env("CLMUX_HIDE_EXTENSIONS", patterns);
            let names = |line: &str| line.split_whitespace().map(String::from).collect();
            run.ok().stdout.lines().map(names).collect()
        };
        let mut expected = lists("off");
        for list in &mut expected {
            let length = list.len();
            list.retain(|name| {
                !name.starts_with("cl_khr_icd")
                    && (!name.contains("atomics") || name.contains("local"))
            });
            assert!(list.len() < length, "{driver} has none of them in {list:?}");
        }
        assert_eq!(lists("CL_KHR_ICD, *atomics !*local*,"), expected);
        assert_eq!(lists("*"), vec![Vec::<String>::new(); 4]);
    }
}
