//! Entry points for the table's extension functions, which programs fetch by name.

use proc_macro2::TokenStream;
use quote::quote;

use crate::model::{Api, Function, Routing};

pub(super) fn emit(api: &Api) -> TokenStream {
    let extensions = || api.functions.iter().filter(|function| function.core_since.is_none());
    let names = extensions().map(|function| &function.name);
    let entries = extensions().map(entry);
    quote! {
        //! Each function relies on its caller for the OpenCL contract, and passes that on.
        #![allow(clippy::undocumented_unsafe_blocks)]
        use crate::types::*;
        use crate::{RawFn, Slot, function_for, general_table, signature};

        /// The entry point for the extension function in `slot`; `None` for a core function.
        pub fn extension_entry(slot: Slot) -> Option<RawFn> {
            RawFn::new(match slot {
                #(Slot::#names => #names as *mut c_void,)*
                _ => return None,
            })
        }
        #(#entries)*
    }
}

fn entry(function: &Function) -> TokenStream {
    let call = match function.routing {
        Routing::Object { .. } => function.forward_by_object(),
        _ => function.forward(&quote!(general_table())),
    };
    function.define(&quote!(unsafe { #call }))
}
