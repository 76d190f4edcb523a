//! Sound drivers that fail for a library or a folder.

use clmux_tests::{Run, Sandbox, library};

use crate::support::{POWERLESS, Report, as_root, computing, old_libstdcxx, shell};

/// Requires that the remedy of the fault with this code and these words brings `device` back.
#[track_caller]
fn is_mended(run: impl Fn(&str) -> Run, code: &str, words: &[&str], device: &str) -> String {
    assert!(!run("clinfo -l").finish().stdout.contains(device));
    let report = Report::of(run("clmux doctor --json"));
    assert_eq!(report.finding(code, words)["severity"], "fault");
    let remedy = report.remedy(code, words);
    let listing = run(&format!("{remedy}\nclinfo -l")).ok();
    assert!(listing.stdout.contains(device), "{remedy}: {listing}");
    remedy.to_owned()
}

#[test]
fn a_libstdcxx_that_is_too_old_is_named_with_the_one_that_would_do() {
    let sandbox = Sandbox::new();
    sandbox.install_real("pocl");
    let old = old_libstdcxx(&sandbox);
    let folders = [sandbox.path("prefix/lib"), old.parent().unwrap().into()];
    let run = |script: &str| shell(&sandbox, script).env_list("LD_LIBRARY_PATH", &folders);
    let words = [old.to_str().unwrap(), "shadows /", "which would do"];
    assert!(
        is_mended(run, "driver_refused", &words, "Device #0").starts_with("export LD_PRELOAD=/")
    );
}

#[test]
fn a_version_that_no_library_has_is_not_blamed_on_the_package() {
    let sandbox = Sandbox::new();
    let versioned = |version: &str| {
        let script = sandbox.write(version, format!("{version} {{ global: *; }};"));
        library("int needed;")
            .flag("-Wl,-soname,libneeded.so")
            .flag(format!("-Wl,--version-script={}", script.display()))
    };
    let needy =
        computing("a").with("ON_LOAD=extern int needed; needed++").flag(versioned("NEW").path());
    sandbox.install("a", &needy);
    sandbox.put("prefix/lib/libneeded.so", &versioned("OLD"));
    let report = Report::of(shell(&sandbox, "clmux doctor --json"));
    let finding = report.finding("driver_refused", &["no copy on this machine has NEW"]);
    assert!(finding["command"].is_null());
    assert_eq!(report.column("drivers", "refusal/code"), ["missing_version"]);
}

#[test]
fn a_folder_or_a_preload_that_breaks_a_driver_is_found_by_doing_without() {
    let sandbox = Sandbox::new();
    let named = |source| library(source).flag("-Wl,-soname,libneeded.so");
    let good = sandbox.put("good/libneeded.so", &named("int needed;"));
    let run_path = format!("-Wl,--enable-new-dtags,-rpath,{}", sandbox.path("good").display());
    sandbox.install(
        "a",
        &computing("a").with("ON_LOAD=extern int needed; needed++").flag(good).flag(run_path),
    );
    let bad = sandbox.put("bad/libneeded.so", &named("int other;"));

    let folders = ["prefix/lib", "bad", "harmless"].map(|name| sandbox.path(name));
    let on_path = |script: &str| shell(&sandbox, script).env_list("LD_LIBRARY_PATH", &folders);
    let remedy = is_mended(on_path, "driver_refused", &["loads without", "/bad on"], "a-c0");
    assert!(remedy.ends_with("/harmless") && remedy.contains("prefix/lib"), "{remedy}");
    let preloaded = |script: &str| shell(&sandbox, script).env("LD_PRELOAD", &bad);
    is_mended(preloaded, "driver_refused", &["without LD_PRELOAD"], "a-c0");
}

#[test]
fn dependencies_that_lie_beside_the_driver_are_found() {
    let sandbox = Sandbox::new();
    let needy = ["sdk/cl/lib/libone.so", "sdk/lib64/libtwo.so"].into_iter().fold(
        computing("a"),
        |driver, file| {
            let soname = format!("-Wl,-soname,{}", file.rsplit('/').next().unwrap());
            driver.flag(sandbox.put(file, &library("").flag(soname)))
        },
    );
    sandbox.point("vendors/a.icd", sandbox.put("sdk/cl/lib/liba.so", &needy));
    is_mended(
        |script| shell(&sandbox, script),
        "driver_refused",
        &["it is /", "libone.so"],
        "a-c0",
    );
}

#[test]
fn a_driver_that_an_upgrade_has_moved_is_found_for_any_vendor_file_and_loader() {
    for (vendor_file, old, new, on_clmux) in [
        ("etc/vendors", "rocm-3.1.0/opencl/lib/x86_64", "rocm-3.10.0/opencl/lib", true),
        ("config/OpenCL/vendors", "rocm-3.1.0/opencl/lib", "rocm-6.2.4/lib", true),
        (
            "etc/vendors",
            "intel/oneapi/compiler/2023.1/linux/lib/x64",
            "intel/oneapi/compiler/2025.0/lib",
            false,
        ),
    ] {
        let sandbox = Sandbox::new();
        sandbox.point(format!("{vendor_file}/gpu.icd"), format!("/opt/{old}/libamdocl64.so"));
        sandbox.put(format!("opt/{new}/libamdocl64.so"), &computing("newest"));
        sandbox.put("opt/rocm-3.9.0/lib/libamdocl64.so", &computing("older"));
        let run = |script: &str| {
            let run = as_root(&sandbox, &format!("mount --bind opt /opt\n{script}"))
                .env("CLMUX_DRIVERS", "gpu");
            if on_clmux { run } else { run.without("LD_LIBRARY_PATH") }
        };
        let report = Report::of(run("clmux doctor --json"));
        let remedy = report.remedy("driver_refused", &["is now", new]);
        assert!(run(&format!("{remedy}\nclinfo -l")).ok().stdout.contains("newest-c0"), "{remedy}");
        assert!(!report.column("findings", "command").iter().any(|line| line.contains("disable")));
    }
}

#[test]
fn oneapis_driver_is_found_where_no_vendor_file_names_it() {
    let sandbox = Sandbox::new();
    sandbox.put("opt/intel/oneapi/compiler/2025.0/lib/libintelocl.so", &computing("xeon"));
    let run = |script: &str| as_root(&sandbox, &format!("mount --bind opt /opt\n{script}"));
    let report = Report::of(run("clmux doctor --json"));
    let remedy = report.remedy("no_vendor_file", &["libintelocl.so", "xeon-c0"]);
    assert!(run(&format!("{remedy}; clinfo -l")).ok().stdout.contains("xeon-c0"));
}

#[test]
#[cfg(target_arch = "x86_64")]
fn the_vendor_folders_of_nixos_and_flatpak_are_searched() {
    let sandbox = Sandbox::new();
    sandbox.point("run/opengl-driver/etc/OpenCL/vendors/nix.icd", computing("nix").path());
    sandbox.point("over/GL/OpenCL/vendors/flatpak.icd", computing("flatpak").path());
    let mounts = "mount --bind run /run; lib=/usr/lib/x86_64-linux-gnu; mount -t overlay none -o lowerdir=over:$lib $lib";
    let run = as_root(&sandbox, &format!("{mounts}; clmux doctor --json"));
    assert_eq!(Report::of(run.clone()).column("order", "driver"), ["nix", "flatpak"]);
    assert!(
        Report::of(run.env("OPENCL_VENDOR_PATH", "/nowhere")).column("order", "driver").is_empty()
    );
}

#[test]
fn pocl_gets_a_cache_folder_that_it_can_write_to() {
    for (code, words, folder) in
        [("cache_unwritable", "cache folder", "locked/absent"), ("kernel_failed", "pocl", "locked")]
    {
        let sandbox = Sandbox::new();
        sandbox.install_real("pocl");
        let run = |first: &str| {
            let script =
                format!("mkdir -p -m 555 locked; {first}; {POWERLESS} clmux doctor --json");
            let run = as_root(&sandbox, &script).env("OCL_ICD_VENDORS", sandbox.path("vendors"));
            Report::of(
                run.env("POCL_CACHE_DIR", sandbox.path(folder)).env("TMPDIR", sandbox.path("")),
            )
        };
        let report = run("true");
        assert!(
            !report.is_ok() && !report.column("findings", "command").concat().contains("install")
        );
        assert!(run(report.remedy(code, &[words])).is_ok());
    }
}
