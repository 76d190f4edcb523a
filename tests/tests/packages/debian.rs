//! The `.deb`, under `apt` and `dpkg`.

use std::process::Command;

use clmux_tests::machine::output_of;

use crate::PACKAGES;
use crate::root::Root;

const OCL_ICD: &str = "OpenCL ICD Loader";
const LIBDIR: &str = "/usr/lib/x86_64-linux-gnu";

/// As the manual has it.
const INSTALL: &str = "apt install -y ./packages/clmux_*.deb";

/// The control file of the package 0.1.0, which took the place of every other loader.
const RELEASED_CONTROL: &str = include_str!("released.control");

/// Prints the name of the loader that it is told to open, or else of the one that it links to.
const CLIENT: &str = r#"#include <dlfcn.h>
#include <stdio.h>
int main(int argc, char **argv) {
    enum { CL_ICDL_NAME = 3 };
    void *(*find)(const char *) = dlsym(dlopen(argv[1], RTLD_NOW), "clGetExtensionFunctionAddress");
    int (*ask)(int, size_t, char *, size_t *) = find("clGetICDLoaderInfoOCLICD");
    char name[99];
    return ask(CL_ICDL_NAME, sizeof name, name, NULL) || puts(name) < 0;
}"#;

impl Root {
    /// Runs a script that may remove no package.
    #[track_caller]
    fn add(&self, script: &str) {
        let before = self.installed();
        let output = self.run(script);
        let after = self.installed();
        let lost = Vec::from_iter(before.iter().filter(|package| !after.contains(package)));
        assert!(lost.is_empty(), "`{script}` removed {lost:?}:\n{output}");
        assert!(!output.contains("ldconfig:"), "{output}");
    }

    /// Requires that clinfo lists PoCL through this loader, and still does after `ldconfig`.
    #[track_caller]
    fn clinfo_names(&self, loader: &str) {
        for script in ["clinfo", "test -z \"$(ldconfig 2>&1)\"; clinfo"] {
            let output = self.run(script);
            let name = output.lines().find_map(|line| line.strip_prefix("  ICD loader Name"));
            assert_eq!(name.map(str::trim), Some(loader), "{output}");
            assert!(output.contains("Portable Computing Language"), "{output}");
        }
        assert_eq!(self.run("dpkg --audit; apt-get -qq check"), "");
    }

    /// Requires that `cc -lOpenCL` works, and that both it and `dlopen` lead to this loader.
    #[track_caller]
    fn builds_against(&self, loader: &str) {
        std::fs::write(self.path("tmp/client.c"), CLIENT).unwrap();
        let script = "cc client.c -Wl,--no-as-needed -lOpenCL; ./a.out; ./a.out libOpenCL.so
            cc client.c -Wl,--no-as-needed $(pkg-config --libs OpenCL); ./a.out";
        assert_eq!(Vec::from_iter(self.run(script).lines()), [loader; 3]);
    }

    /// The 32-bit clinfo cannot be installed beside the other, so it is only unpacked.
    #[track_caller]
    fn runs_32_bit_programs(&self) {
        let script =
            "[ -d 32 ] || { apt-get -qq download clinfo:i386; dpkg -x clinfo_*i386.deb 32; }
            32/usr/bin/clinfo";
        let output = self.run(script);
        assert!(output.contains(OCL_ICD), "{output}");
    }

    /// Every file outside the places of logs and caches, and what dpkg and ld.so know.
    fn state(&self) -> String {
        self.run(
            r"find /etc /usr \( -type f ! -name ld.so.cache -printf '%p %m %s %T@\n' \) -o -printf '%p %l\n' | sort
            dpkg --get-selections; dpkg-divert --list; ldconfig -p; apt-mark showauto",
        )
    }
}

#[track_caller]
fn assert_same_lines(before: &str, after: &str) {
    let set = |text| std::collections::BTreeSet::from_iter(str::lines(text));
    let changed = Vec::from_iter(set(before).symmetric_difference(&set(after)).copied());
    assert!(changed.is_empty(), "{changed:#?}");
}

#[test]
#[ignore = "run by .ci/packages"]
fn it_removes_nothing_and_its_removal_puts_everything_back() {
    let root = Root::new();
    root.add("apt install -y clinfo libclblast-dev ocl-icd-libopencl1:i386");
    root.clinfo_names(OCL_ICD);
    let before = root.state();

    for (install, remove) in
        [(INSTALL, "apt remove -y clmux"), ("dpkg -i packages/*.deb", "dpkg --purge clmux")]
    {
        // The second time, it is an upgrade from itself.
        for script in [install, "dpkg -i packages/*.deb"] {
            root.add(script);
            root.clinfo_names("clmux");
        }
        root.builds_against("clmux");
        root.runs_32_bit_programs();
        assert!(root.run("clmux doctor; clmux trace -- clinfo -l").contains("clGetPlatformIDs("));
        assert!(!root.run("apt-get --simulate autoremove").contains("Remv"));

        root.run(remove);
        root.run("dpkg --purge clmux");
        assert_same_lines(&before, &root.state());
        root.clinfo_names(OCL_ICD);
        root.builds_against(OCL_ICD);
    }
}

#[test]
#[ignore = "run by .ci/packages"]
fn it_serves_alone_and_no_later_install_or_upgrade_displaces_it() {
    let root = Root::new();
    root.add(INSTALL);
    root.add("apt install -y clinfo");
    assert!(!root.installed().iter().any(|package| package.starts_with("ocl-icd")));
    root.clinfo_names("clmux");
    root.builds_against("clmux");

    // These two bring hundreds of megabytes. What matters of them is installed below.
    let plan = root.run("apt-get --simulate install libstarpu-dev wine32");
    assert!(
        plan.contains("Inst ocl-icd-libopencl1:i386") && plan.contains("Inst ocl-icd-opencl-dev")
    );
    assert!(!plan.contains("Remv"), "{plan}");
    root.add("apt install -y libgpuarray3 ocl-icd-libopencl1:i386");
    root.clinfo_names("clmux");
    root.builds_against("clmux");
    root.runs_32_bit_programs();

    root.add("apt install -y --reinstall ocl-icd-libopencl1 ocl-icd-opencl-dev");
    root.clinfo_names("clmux");
    root.run("apt remove -y ocl-icd-opencl-dev ocl-icd-libopencl1:i386; apt-mark manual ocl-icd-libopencl1");
    root.builds_against("clmux");

    // A later ocl-icd whose file has a higher number, which `ldconfig` would prefer to its old one.
    root.add(&format!(
        "apt-get -qq download ocl-icd-libopencl1; dpkg-deb -R ocl-icd-libopencl1_*.deb later
        sed -i 's/^Version: .*/Version: 9.0-1/' later/DEBIAN/control; rm later/DEBIAN/md5sums
        (cd later{LIBDIR}; mv libOpenCL.so.1.0.0 libOpenCL.so.1.20.0; ln -sf libOpenCL.so.1.20.0 libOpenCL.so.1)
        dpkg-deb -b later; apt install -y ./later.deb"
    ));
    root.clinfo_names("clmux");
    root.run("apt remove -y clmux");
    root.clinfo_names(OCL_ICD);
    assert_eq!(root.run(&format!("readlink {LIBDIR}/libOpenCL.so.1")), "libOpenCL.so.1.20.0\n");
}

#[test]
#[ignore = "run by .ci/packages"]
fn it_wins_over_the_cuda_toolkits_loader_until_it_is_removed() {
    const CUDA: &str = "/usr/local/cuda/targets/x86_64-linux/lib";
    let root = Root::new();
    // ocl-icd stands for the toolkit's loader, laid out as NVIDIA's packages do it.
    root.add(&format!(
        "apt install -y clinfo; mkdir -p {CUDA}; cp {LIBDIR}/libOpenCL.so.1.0.0 {CUDA}
        ln -s libOpenCL.so.1.0.0 {CUDA}/libOpenCL.so; echo {CUDA} > /etc/ld.so.conf.d/000_cuda.conf; ldconfig"
    ));
    let gets_cudas = || root.run("ldd /usr/bin/clinfo").contains(CUDA);
    assert!(gets_cudas());
    let before = root.state();

    root.add(INSTALL);
    root.clinfo_names("clmux");
    root.builds_against("clmux");
    let output = root.run("clmux doctor; CLMUX_DEVICE_TYPE=gpu clinfo --raw --prop CL_DEVICE_TYPE");
    for words in ["programs get clmux", "no faults", "CL_DEVICE_TYPE_GPU"] {
        assert!(output.contains(words), "{output}");
    }

    root.run("apt remove -y clmux");
    assert!(gets_cudas() && !root.run("ls /etc/ld.so.conf.d").contains("clmux"));
    root.run("dpkg --purge clmux");
    assert_same_lines(&before, &root.state());
}

#[test]
#[ignore = "run by .ci/packages"]
fn it_upgrades_the_package_that_displaced_ocl_icd() {
    let root = Root::new();
    std::fs::write(root.path("tmp/control"), RELEASED_CONTROL).unwrap();
    // Today's files, as that package laid them out.
    root.run(&format!(
        "dpkg-deb -R packages/*.deb released; mv control released/DEBIAN; rm released/DEBIAN/{{preinst,postrm}}
        rm -r released/etc released{LIBDIR}/clmux-first
        mv released{LIBDIR}/libOpenCL.so.1{{.*,}}; dpkg-deb -Znone -b released
        apt install -y clinfo; apt install -y ./released.deb"
    ));
    let released = root.state();
    assert!(!root.installed().iter().any(|package| package.starts_with("ocl-icd")));

    root.add(INSTALL);
    root.clinfo_names("clmux");
    root.builds_against("clmux");
    root.add("apt install -y --allow-downgrades ./released.deb");
    assert_same_lines(&released, &root.state());

    root.add(INSTALL);
    // The way back that the manual gives for a machine with no other loader.
    root.run("apt install -y ocl-icd-opencl-dev clmux-");
    root.clinfo_names(OCL_ICD);
    root.builds_against(OCL_ICD);
    assert!(!root.run("dpkg-divert --list").contains("OpenCL"));
}

#[test]
#[ignore = "run by .ci/packages"]
fn an_install_that_fails_leaves_the_other_loader_in_place() {
    let root = Root::new();
    // Another's diversion of the last name stops ours when the first two are already made.
    root.add(&format!(
        "apt install -y clinfo ocl-icd-opencl-dev; dpkg-divert --local --no-rename --add {LIBDIR}/pkgconfig/OpenCL.pc"
    ));
    let before = root.state();
    assert!(root.run("! dpkg -i packages/*.deb; dpkg --purge clmux").contains("clashes with"));
    assert_same_lines(&before, &root.state());
    root.clinfo_names(OCL_ICD);
}

#[test]
#[ignore = "run by .ci/packages"]
fn lintian_finds_no_error() {
    let report = output_of(Command::new("lintian").arg("--fail-on=none").arg(&PACKAGES.deb));
    assert!(!report.lines().any(|line| line.starts_with("E:")), "{report}");
}
