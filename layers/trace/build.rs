//! The link flag that keeps the layer mapped.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    // The reports are written at exit, even if the loader has closed the layer by then.
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|os| os == "linux" || os == "android") {
        println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
    }
}
