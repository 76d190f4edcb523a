//! The generated table against Khronos's C headers.

use std::fmt::Write;
use std::process::Command;

use clmux_gen::model::Width;
use clmux_tests::Sandbox;
use clmux_tests::machine::{output_of, root};

/// For a function pointer, `fits` compares the sizes of the parameters with those given.
const PRELUDE: &str = r#"
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_icd.h>
#include <cstddef>
#include <type_traits>
#include <utility>
template <size_t... Sizes, class R, class... A> constexpr bool fits(R (*)(A...)) {
    return std::is_same<std::index_sequence<Sizes...>, std::index_sequence<sizeof(A)...>>::value;
}
// Away from Windows, the headers leave the Direct3D slots untyped.
template <size_t...> constexpr bool fits(void *) { return true; }
constexpr cl_icd_dispatch table{};
"#;

#[test]
#[ignore = "needs g++; run by `cargo xtask test --all`"]
fn every_slot_has_the_offset_and_the_parameters_that_the_headers_give_it() {
    let api = clmux_gen::read_api(root()).unwrap();
    let (in_3_0, later) = api.functions.split_at(149);
    assert_eq!(later[0].name, "clGetKernelSuggestedLocalWorkSize");

    let mut source = PRELUDE.to_owned();
    for function in in_3_0 {
        let (name, slot) = (&function.name, function.slot);
        let sizes = function.params.iter().map(|param| match param.width {
            Width::Bits32 => "4",
            Width::Bits64 => "8",
            Width::Word => "sizeof(void *)",
        });
        let sizes = sizes.collect::<Vec<_>>().join(", ");
        writeln!(
            source,
            "static_assert(offsetof(cl_icd_dispatch, {name}) == {slot} * sizeof(void *));"
        )
        .unwrap();
        writeln!(source, "static_assert(fits<{sizes}>(table.{name}));").unwrap();
    }
    let sandbox = Sandbox::new();
    output_of(
        Command::new("c++")
            .args(["-std=c++17", "-fsyntax-only"])
            .arg(sandbox.write("layout.cpp", source)),
    );
}

#[test]
#[ignore = "needs g++; run by `cargo xtask test --all`"]
fn clmux_h_is_clean_c99_and_cpp() {
    let sandbox = Sandbox::new();
    let source = "#define CL_TARGET_OPENCL_VERSION 300\n#include <clmux.h>\nstatic char bytes[8];\n\
        CLMUX_EMBED_TABLE(a, bytes, sizeof bytes)\nCLMUX_EMBED_IMAGE(b, bytes, 0)\n";
    for (compiler, standard, file) in [("cc", "-std=c99", "a.c"), ("c++", "-std=c++11", "a.cpp")] {
        let strict = [standard, "-Wall", "-Wextra", "-Wpedantic", "-Werror", "-fsyntax-only", "-I"];
        output_of(
            Command::new(compiler)
                .args(strict)
                .arg(sandbox.path("prefix/include"))
                .arg(sandbox.write(file, source)),
        );
    }
}
