//! The layer's table: each function hands its arguments, and a way to go on, to the tracer.

use proc_macro2::TokenStream;
use quote::quote;

use super::shape::kind;
use crate::model::{Api, Function, Param};
use crate::parse::type_name;

pub(in crate::emit) fn emit(api: &Api) -> TokenStream {
    let names = api.functions.iter().map(|function| &function.name);
    let wrappers = api.functions.iter().map(wrapper);
    quote! {
        //! Each function relies on its caller for the OpenCL contract, and passes that on.
        #![allow(unused_variables, clippy::undocumented_unsafe_blocks)]
        use clmux_dispatch::types::*;
        use clmux_dispatch::{Slot, Table};
        use crate::call::Word;
        use crate::intercept::traced;

        pub(crate) static WRAPPERS: Table = Table { #(#names,)* };
        #(#wrappers)*
    }
}

fn wrapper(function: &Function) -> TokenStream {
    let name = &function.name;
    let words = function.params.iter().map(word);
    let arguments = (0..function.params.len()).map(|index| argument(function, index));
    function.define(&quote! {
        let words = [#(#words),*];
        unsafe { traced(Slot::#name, &words, |next, spare| (next.#name)(#(#arguments),*)) }
    })
}

fn word(param: &Param) -> TokenStream {
    let name = &param.name;
    match type_name(&param.ty).as_deref() {
        Some("Option") => {
            quote!(#name.map(|callback| callback as *const ()).unwrap_or_default().word())
        }
        _ => quote!(#name.word()),
    }
}

/// An output that the tracer needs goes to a spare place if the program gave none.
fn argument(function: &Function, index: usize) -> TokenStream {
    let name = &function.params[index].name;
    let before = index.checked_sub(1).map(|index| &function.params[index]);
    let filled = before.filter(|before| before.is_output());
    match filled.map(|filled| (&filled.name, filled.pointee().and_then(|name| kind(&name)))) {
        _ if name == "errcode_ret" => quote!(spare.status(#name)),
        _ if function.command_event() == Some(index) => quote!(spare.event(#name)),
        Some((answer, _)) if answer == "param_value" => quote!(spare.size(#answer, #name)),
        Some((list, Some(_))) => quote!(spare.count(#list, #name)),
        _ => quote!(#name),
    }
}
