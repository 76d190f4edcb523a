//! Telling the user's own code from the code that they only use, by where it lies and by its name.

use std::env;
use std::path::Path;

/// Beneath these, a file is the system's.
const SYSTEM_FOLDERS: [&str; 9] = [
    "/usr/include/",
    "/usr/lib",
    "/usr/bin/",
    "/usr/local/include/",
    "/usr/local/lib",
    "/lib/",
    "/lib64/",
    "/nix/store/",
    "/rustc/",
];

/// Parts of the paths to which package managers unpack, and at which well-known headers lie.
const PACKAGE_FOLDERS: [&str; 11] = [
    "/site-packages/",
    "/dist-packages/",
    "/lib/python3",
    "/registry/src/",
    "/git/checkouts/",
    "/rustlib/src/",
    "/vcpkg_installed/",
    "/.conan2/",
    "/_deps/",
    "/include/c++/",
    "/boost/",
];

const KHRONOS_HEADERS: [&str; 3] = ["/opencl.hpp", "/cl2.hpp", "/cl.hpp"];

/// For code without debug information.
const NAMESPACES: [&str; 9] =
    ["cl", "boost", "std", "core", "alloc", "cl3", "opencl3", "ocl", "ocl_core"];

/// How Python names the code that a person has typed, and that lies in no file.
const TYPED_CODE: [&str; 4] = ["<string>", "<stdin", "<python-input", "<ipython-input"];

/// For a source file or a module.
pub(super) fn is_installed(path: &Path) -> bool {
    let text = path.to_string_lossy().replace('\\', "/");
    let is_condas = |folder: &Path| {
        (folder.ends_with("include") || folder.ends_with("lib"))
            && folder.with_file_name("conda-meta").is_dir()
    };
    SYSTEM_FOLDERS.iter().any(|folder| text.starts_with(folder))
        || PACKAGE_FOLDERS.iter().any(|folder| text.contains(folder))
        || KHRONOS_HEADERS.iter().any(|name| text.ends_with(name))
        || path.ancestors().any(is_condas)
}

pub(super) fn is_library_function(name: &str) -> bool {
    // A template's name follows its result's type, and a trait's method begins with `<`.
    let before_arguments = name.trim_start_matches('<').split(['(', '<']).next().unwrap_or(name);
    let mut words = before_arguments.split(' ');
    let path = if name.starts_with('<') { words.next() } else { words.next_back() };
    path.and_then(|path| path.split_once("::"))
        .is_some_and(|(first, _)| NAMESPACES.contains(&first))
}

/// Other names in angle brackets are those of generated code, such as pyopencl's invokers.
pub(super) fn is_users_script(file: &str) -> bool {
    match file.starts_with('<') {
        true => TYPED_CODE.iter().any(|start| file.starts_with(start)),
        false => !is_installed(file.as_ref()),
    }
}

pub(super) fn is_interpreter(module: &Path) -> bool {
    module.ends_with("python") || has_name(module, &["python3", "libpython3"])
}

/// Beyond its frame lies only the start of the program or of a thread.
pub(super) fn is_c_library(module: &Path) -> bool {
    let names =
        ["libc.so", "libc-2.", "libpthread", "ld-linux", "libsystem_", "kernel32.", "ntdll."];
    has_name(module, &names)
}

pub(super) fn is_loader_or_layer(module: &Path) -> bool {
    let layers = env::var_os("OPENCL_LAYERS").unwrap_or_default();
    let is_it = |name| env::split_paths(&layers).any(|layer| layer.file_name() == Some(name));
    has_name(module, &["libopencl.", "libopencl-", "opencl.dll", "libclmux_", "clmux_"])
        || module.file_name().is_some_and(is_it)
}

fn has_name(module: &Path, starts: &[&str]) -> bool {
    let name = module.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    starts.iter().any(|start| name.starts_with(start))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn packages_are_told_from_projects() {
        for path in [
            "/usr/include/boost/compute/command_queue.hpp",
            "/home/a/.cargo/registry/src/index.crates.io-1/opencl3-0.12.3/src/memory.rs",
            "/home/a/app/.venv/lib/python3.12/site-packages/pyopencl/array.py",
            r"C:\app\third_party\CL\opencl.hpp",
        ] {
            assert!(is_installed(path.as_ref()), "{path}");
        }
        for path in ["/usr/src/app/main.c", "/home/a/app/include/util.h", "/library/x.c", "x.py"] {
            assert!(!is_installed(path.as_ref()), "{path}");
        }
    }

    #[test]
    fn a_function_goes_by_its_own_namespace_and_not_by_those_of_its_types() {
        for name in [
            "cl::Buffer::Buffer(int)",
            "void boost::compute::fill<int>(app::Data)",
            "<opencl3::memory::Buffer<T> as core::ops::drop::Drop>::drop",
        ] {
            assert!(is_library_function(name), "{name}");
        }
        for name in
            ["main", "blur(cl::Buffer)", "cl::Event app::run<int>()", "<app::A as core::B>::f"]
        {
            assert!(!is_library_function(name), "{name}");
        }
    }
}
