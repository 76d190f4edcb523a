//! `CLMUX_DRIVERS`, `CLMUX_DEVICES` and the settings file.

use clmux_tests::{Run, Sandbox, driver, program};

/// Unchosen, the order is nvidia-open, pocl, rusticl.
fn three_drivers() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.install("nvidia-open", &driver("N").text("DEVICES", "ggcu"));
    sandbox.install("pocl", &driver("P").text("DEVICES", "cg").with("ICD2"));
    sandbox.install("rusticl", &driver("R").text("DEVICES", ""));
    sandbox
}

#[test]
fn the_list_of_drivers_is_the_order_of_platforms() {
    let sandbox = three_drivers();
    let with = |list| sandbox.list().env("CLMUX_DRIVERS", list);
    with("pocl,NVIDIA*").prints(&["P", "N"]);
    with(" rusticl , * ").prints(&["R", "N", "P"]);
    with("!rusticl").prints(&["N", "P"]);
    with("pocl,extra")
        .env("OCL_ICD_FILENAMES", sandbox.put("libextra.so.2", &driver("X")))
        .prints(&["P", "X"]);
}

#[test]
fn a_driver_that_is_left_out_is_never_loaded() {
    let sandbox = three_drivers();
    sandbox.install("crash", &driver("C").with("ON_LOAD=abort()"));
    sandbox.put("prefix/lib/libGLESv2.so", &driver("C").with("ANGLE").with("ON_LOAD=abort()"));
    assert_eq!(
        sandbox.list().env("CLMUX_DRIVERS", "pocl").logging("warn").prints(&["P"]).stderr,
        ""
    );
}

/// A line for each platform: the devices of a type, which both ways of getting them must agree on.
fn devices(sandbox: &Sandbox, choice: &str, device_type: &str) -> Run {
    let source = r#"int main(void) {
        for (cl_uint index = 0; index < platform_count(); index++) {
            cl_context_properties properties[] = {CL_CONTEXT_PLATFORM, (cl_context_properties)platform_at(index), 0};
            cl_device_id listed[9], members[9];
            cl_uint count = 9, counted = 9;
            cl_int made, status = clGetDeviceIDs(platform_at(index), TYPE, 9, listed, &count);
            REQUIRE(clGetDeviceIDs(platform_at(index), TYPE, 0, NULL, &counted) == status && counted == count);
            cl_context context = clCreateContextFromType(properties, TYPE, NULL, NULL, &made);
            REQUIRE(made == status && status == (count ? CL_SUCCESS : CL_DEVICE_NOT_FOUND));
            if (!context) { SAY("-"); continue; }
            clGetContextInfo(context, CL_CONTEXT_DEVICES, sizeof members, members, NULL);
            REQUIRE(memcmp(listed, members, count * sizeof *listed) == 0);
            print_members(context);
        }
    }"#;
    sandbox
        .run(&program(source).with(&format!("TYPE=CL_DEVICE_TYPE_{device_type}")))
        .env("CLMUX_DEVICES", choice)
}

#[test]
fn devices_are_chosen_by_type_index_or_name_and_empty_platforms_vanish() {
    let sandbox = three_drivers();
    let all = |choice| devices(&sandbox, choice, "ALL");
    all("").prints(&["N-g0 N-g1 N-c2", "P-c0 P-g1", "-"]);
    all("all").prints(&["N-g0 N-g1 N-c2", "P-c0 P-g1"]);
    all("gpu").prints(&["N-g0 N-g1", "P-g1"]);
    all("CPU").prints(&["N-c2", "P-c0"]);
    all("gpu:1").prints(&["N-g1"]);
    all("gpu:2").prints(&["P-g1"]);
    all("*-G1").prints(&["N-g1", "P-g1"]);
    all("!n-*").prints(&["P-c0 P-g1"]);
}

#[test]
fn the_choice_holds_for_every_type_that_is_asked_for() {
    let sandbox = three_drivers();
    devices(&sandbox, "gpu:1,cpu:1", "CPU").prints(&["-", "P-c0"]);
    devices(&sandbox, "gpu:1,cpu:1", "DEFAULT").prints(&["N-g1", "P-c0"]);
    devices(&sandbox, "custom", "CUSTOM").prints(&["N-u3"]);
    let on_default =
        "print_members(clCreateContextFromType(NULL, CL_DEVICE_TYPE_DEFAULT, NULL, NULL, NULL))";
    sandbox.main(on_default).env("CLMUX_DEVICES", "gpu:2").prints(&["P-g1"]);
}

#[test]
fn a_pattern_that_matches_nothing_is_a_warning_with_the_names_there_are() {
    let sandbox = three_drivers();
    let with = |name, value| sandbox.list().env(name, value).logging("warn");
    with("CLMUX_DRIVERS", "pcol,pocl")
        .prints(&["P"])
        .warns_once(&["`pcol`", "nvidia-open, pocl, rusticl"]);
    with("CLMUX_DEVICES", "*H100*").prints(&[]).warns_once(&["`*H100*`", "N-g0, N-g1", "P-c0"]);
}

#[test]
fn the_users_file_has_sections_for_programs_and_yields_to_the_environment() {
    let sandbox = three_drivers();
    let file = "\u{feff}# mine\r\nDrivers = ['pocl', '*']\r\n[enabled]\r\nrusticl = false\r\n[program.viewer]\r\ndrivers = 'nvidia*'";
    sandbox.write("config/OpenCL/clmux.toml", file);
    assert_eq!(sandbox.list().logging("warn").prints(&["P", "N"]).stderr, "");
    sandbox.list().env("CLMUX_DRIVERS", "rusticl").prints(&["R"]);
    let viewer = sandbox.put("viewer", &program("int main(void) { print_platforms(); }"));
    sandbox.command(viewer).prints(&["N"]);
}

#[test]
fn a_bad_file_is_reported_with_its_line_and_an_unknown_key_warns() {
    let sandbox = three_drivers();
    sandbox.write("config/OpenCL/clmux.toml", "drivers = 'pocl'\ndevices = gpu\n");
    sandbox
        .list()
        .logging("warn")
        .prints(&["N", "P", "R"])
        .warns_once(&["clmux.toml, line 2", "ignored"]);
    sandbox.write("config/OpenCL/clmux.toml", "drivers = 'pocl'\n\ndevise = 'gpu'\n");
    sandbox
        .list()
        .logging("warn")
        .prints(&["P"])
        .warns_once(&["clmux.toml, line 3", "unknown key `devise`"]);
    sandbox.write("config/OpenCL/clmux.toml", format!("drivers = {}", "[".repeat(60_000)));
    sandbox.list().logging("warn").prints(&["N", "P", "R"]).warns_once(&["clmux.toml, line 1"]);
}
