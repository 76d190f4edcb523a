//! `CLMUX_DEEPBIND`.

use clmux_tests::{Run, Sandbox, driver, library, program};

/// A program that exports `whose_copy`, as does a library of the driver `needy`, which calls it.
fn clashing(sandbox: &Sandbox, flags: &[&str]) -> Run {
    let copy = |owner| format!(r#"const char *whose_copy(void) {{ return "{owner}"; }}"#);
    let dependency = sandbox.put("libdependency.so", &library(&copy("the driver's")));
    let calls = r#"ON_LOAD=const char *whose_copy(void); SAY("%s", whose_copy())"#;
    sandbox.install("needy", &driver("needy").with(calls).flag(dependency));
    let source = format!("{} int main(void) {{ print_platforms(); }}", copy("the program's"));
    let client =
        flags.iter().fold(program(&source).flag("-rdynamic"), |client, flag| client.flag(flag));
    sandbox.run(&client).unchecked()
}

#[test]
#[cfg_attr(wine, ignore = "each import there names its DLL")]
fn a_driver_that_the_variable_or_the_file_names_gets_its_own_libraries_symbols() {
    let sandbox = Sandbox::new();
    let run = clashing(&sandbox, &[]);
    run.clone().prints(&["the program's", "needy"]);
    run.clone().env("CLMUX_DEEPBIND", "other").prints(&["the program's", "needy"]);
    run.clone().env("CLMUX_DEEPBIND", " other, NEED* ").prints(&["the driver's", "needy"]);
    sandbox.write("config/OpenCL/clmux.toml", "deepbind = ['needy']");
    run.prints(&["the driver's", "needy"]);
}

/// The reference says so.
#[test]
#[cfg_attr(cross, ignore = "the sanitizer is the host's")]
fn address_sanitizer_ends_a_program_in_which_a_driver_is_bound_deeply() {
    let sandbox = Sandbox::new();
    let run = clashing(&sandbox, &["-fsanitize=address"]).env("ASAN_OPTIONS", "detect_leaks=0");
    run.clone().ok();
    let outcome = run.env("CLMUX_DEEPBIND", "all").finish();
    assert!(!outcome.logs(&["RTLD_DEEPBIND", "incompatible"]).status.success());
}
