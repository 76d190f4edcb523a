//! The shared library's symbols and their versions.

use std::collections::BTreeMap;

use proc_macro2::TokenStream;
use quote::quote;

use crate::model::{Api, Function, Routing, Version};

pub(super) fn emit(api: &Api) -> TokenStream {
    let exports = api.exports().map(|(function, version)| export(function, version));
    quote! {
        //! Each export relies on its caller for the OpenCL contract, and passes that on.
        #![allow(clippy::undocumented_unsafe_blocks)]
        use clmux_dispatch::types::*;
        use clmux_dispatch::{Slot, function_for, function_for_list, signature};
        use clmux_icd::entry;
        #(#exports)*
    }
}

fn export(function: &Function, version: Version) -> TokenStream {
    let object = || function.object();
    let call = match function.routing {
        Routing::Object { .. } | Routing::EventList => function.forward_by_object(),
        Routing::Platform => function.forward(&call_of(&quote!(entry::for_platform), &object())),
        Routing::Name => function.forward(&call_of(&quote!(entry::for_name), &object())),
        Routing::Properties | Routing::Loader => function.forward(&quote!(entry::started())),
    };
    let definition = function.define(&quote!(unsafe { #call }));
    let symver = format!(".symver {0},{0}@@@{1}", function.name, node(version));
    quote! {
        #[unsafe(no_mangle)]
        #definition
        #[cfg(symver)]
        core::arch::global_asm!(#symver);
    }
}

fn call_of(chooser: &TokenStream, argument: &TokenStream) -> TokenStream {
    quote!(#chooser(#argument))
}

/// A version script with a line for each symbol, and a node for each version.
pub(super) fn version_script(api: &Api) -> String {
    let mut nodes = BTreeMap::<Version, String>::new();
    for (function, version) in api.exports() {
        *nodes.entry(version).or_default() += &format!("    {};\n", function.name);
    }
    let mut script = String::new();
    let mut parent = None;
    for (version, symbols) in nodes {
        let end = match parent.replace(version) {
            None => "  local: *;\n};".to_owned(),
            Some(parent) => format!("}} {};", node(parent)),
        };
        script += &format!("{} {{\n  global:\n{symbols}{end}\n", node(version));
    }
    script
}

fn node(version: Version) -> String {
    format!("OPENCL_{version}")
}
