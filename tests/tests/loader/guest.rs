//! Life in someone else's process.

use clmux_tests::cost::system_calls;
use clmux_tests::{Sandbox, driver, layer, program};

use crate::between_healthy_drivers;

/// With faults, so that their handling is under watch too.
fn eventful() -> Sandbox {
    let sandbox = between_healthy_drivers();
    sandbox.point("vendors/gone.icd", "libgone.so");
    sandbox.write("vendors/empty.icd", "");
    sandbox.install("edge", &driver("edge").with("ON_LOAD=end_table_at_page_edge(99)"));
    sandbox.write("config/OpenCL/clmux.toml", "nonsense");
    sandbox
}

#[test]
#[cfg_attr(any(qemu, wine), ignore = "strace would see the emulator")]
fn start_up_makes_no_thread_child_file_output_or_change_to_signals() {
    let sandbox = eventful();
    let calls = system_calls(
        &sandbox,
        sandbox.main("getppid(); REQUIRE(platform_count() == 3); getppid()"),
    );
    let harmless = [
        "open",
        "close",
        "read",
        "pread",
        "getdents",
        "stat",
        "fstat",
        "newfstat",
        "lstat",
        "access",
        "faccess",
        "getcwd",
        "getpid",
        "getrandom",
        "mmap",
        "munmap",
        "mprotect",
        "brk",
        "futex",
        "clock_gettime",
    ];
    assert!(calls.iter().any(|call| call.contains("edge.icd")));
    for call in calls {
        assert!(harmless.iter().any(|start| call.starts_with(start)), "{call}");
        assert!(
            !call.starts_with("open") || call.contains("O_RDONLY") && call.contains("O_CLOEXEC"),
            "{call}"
        );
    }
}

#[test]
#[cfg_attr(any(qemu, wine), ignore = "strace would see the emulator")]
fn loading_the_library_does_nothing_but_map_it() {
    let sandbox = eventful();
    let loader = r#"#include "fake.h"
        int main(int argc, char **argv) { getppid(); void *loader = dlopen(argv[1], RTLD_NOW); getppid(); return !loader; }"#;
    let calls = system_calls(
        &sandbox,
        sandbox.run(&clmux_tests::Build::new(loader)).arg(sandbox.loader()).logging("debug"),
    );
    let opened: Vec<_> =
        calls.iter().filter(|call| call.starts_with("open") || call.starts_with("write")).collect();
    assert!(matches!(opened[..], [only] if only.contains("libOpenCL.so.1")), "{opened:?}");
}

#[test]
#[cfg_attr(wine, ignore = "it is about POSIX: see windows/loading.rs")]
fn the_environment_errno_dlerror_and_descriptors_are_as_they_were() {
    let body = r#"extern char **environ;
        char *before[99]; size_t size = 0;
        do before[size] = environ[size]; while (environ[size++]);
        long descriptors = footprint().descriptors;
        dlerror(); errno = 4242;
        platform_count(); first_device(NULL); clGetDeviceIDs((void *)64, CL_DEVICE_TYPE_ALL, 0, NULL, &(cl_uint){0});
        REQUIRE(errno == 4242 && !dlerror() && memcmp(before, environ, size * sizeof *before) == 0);
        REQUIRE(footprint().descriptors == descriptors)"#;
    for sandbox in [eventful(), Sandbox::new()] {
        assert_eq!(sandbox.main(body).ok().stderr, "");
        sandbox.main(body).logging("debug").env("CLMUX_LOG_FILE", "log.txt").ok();
    }
}

#[test]
fn the_current_directory_is_never_searched() {
    let sandbox = between_healthy_drivers();
    let trap = driver("trap").with("ON_LOAD=abort()");
    sandbox.point("trap.icd", sandbox.put("libtrap.so", &trap));
    sandbox.put("libGLESv2.so", &trap);
    sandbox.point("OpenCL/vendors/trap.icd", sandbox.path("libtrap.so"));
    sandbox.point("vendors/bare.icd", "libtrap.so");
    sandbox
        .list()
        .env("XDG_CONFIG_HOME", ".")
        .env("OCL_ICD_FILENAMES", "libtrap.so")
        .prints(&["a", "z"]);
    sandbox
        .list()
        .env_list("OCL_ICD_VENDORS", ["", "trap.icd", "libtrap.so", "a.icd"])
        .prints(&["a"]);
}

#[test]
#[cfg_attr(
    any(qemu, wine),
    ignore = "an emulator ignores the set-uid bit; for Windows see windows/elevation.rs"
)]
fn a_set_uid_program_ignores_the_environment_and_the_users_files() {
    let sandbox = Sandbox::new();
    let planted = |name: &str| {
        sandbox.put(format!("lib{name}.so"), &driver(name).with(r#"ON_LOAD=SAY("planted")"#))
    };
    sandbox.point("prefix/etc/OpenCL/vendors/own.icd", sandbox.put("libown.so", &driver("own")));
    sandbox.point("vendors/a.icd", planted("a"));
    sandbox.point("config/OpenCL/vendors/b.icd", planted("b"));
    sandbox.write("config/OpenCL/clmux.toml", "log = 'debug'");

    // The dynamic linker ignores LD_LIBRARY_PATH here too, hence the run path.
    let source = r#"#include <sys/auxv.h>
        int main(void) { SAY("secure %lu", getauxval(AT_SECURE)); for (cl_uint i = 0; i < platform_count(); i++) SAY("%s", platform_name(platform_at(i))); }"#;
    let client = sandbox.put(
        "client",
        &program(source).flag(format!("-Wl,-rpath,{}", sandbox.path("prefix/lib").display())),
    );
    let run = sandbox
        .command(&client)
        .env("OCL_ICD_FILENAMES", planted("c"))
        .env("CLMUX_BACKEND", planted("d"));
    let run = run.env("OPENCL_LAYERS", sandbox.put("layer.so", &layer("planted")));
    assert_eq!(run.clone().ok().lines().iter().filter(|line| **line == "planted").count(), 4);

    sandbox.make_set_uid(&client);
    let outcome = run.ok();
    assert_eq!(outcome.lines()[0], "secure 1");
    assert!(outcome.lines().contains(&"own") && !outcome.stdout.contains("planted"), "{outcome}");
    assert!(!outcome.stderr.contains("clmux"), "{outcome}");
}
