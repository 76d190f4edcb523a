//! What stands in for a function that a driver lacks.

use proc_macro2::TokenStream;
use quote::quote;

use crate::model::{Api, Function};

pub(super) fn emit(api: &Api) -> TokenStream {
    let names = api.functions.iter().map(|function| &function.name);
    let stubs = api.functions.iter().map(stub);
    quote! {
        //! A stub writes only to `errcode_ret`, which the API requires to be NULL or writable.
        #![allow(unused_variables, clippy::undocumented_unsafe_blocks)]
        use crate::types::*;
        use crate::{Table, fail};

        /// A table in which every function gives `CL_INVALID_OPERATION`.
        pub static STUBS: Table = Table { #(#names,)* };
        #(#stubs)*
    }
}

fn stub(function: &Function) -> TokenStream {
    let failure = function.fail("CL_INVALID_OPERATION");
    function.define(&match function.errcode_ret() {
        Some(_) => quote!(unsafe { #failure }),
        None => failure,
    })
}
