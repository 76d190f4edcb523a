//! The build script of a layer that has to stay mapped.

fn main() {
    println!("cargo::rerun-if-changed=../kit/keep_mapped.rs");
    // The reports are written at exit, even if the loader has closed the layer by then.
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|os| os == "linux" || os == "android") {
        println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
    }
}
