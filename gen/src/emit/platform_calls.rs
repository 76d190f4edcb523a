//! Calls that take a platform and need nothing but the default one put in for NULL.

use proc_macro2::TokenStream;
use quote::quote;

use crate::facts::PLATFORM_CALLS_BY_HAND;
use crate::model::{Api, Function, Routing};

pub(super) fn emit(api: &Api) -> TokenStream {
    let by_hand =
        |function: &Function| PLATFORM_CALLS_BY_HAND.iter().any(|name| function.name == name);
    let calls = || api.functions.iter().filter(|f| f.routing == Routing::Platform && !by_hand(f));
    let names = calls().map(|function| &function.name);
    let functions = calls().map(call);
    quote! {
        //! Each function relies on its caller for the OpenCL contract, and passes that on.
        #![allow(clippy::undocumented_unsafe_blocks)]
        use clmux_dispatch::types::*;
        use clmux_dispatch::{ROUTED, Table};
        use crate::api::target::Target;
        use crate::listing;

        pub(crate) const WITH_DEFAULT_PLATFORM: Table = Table { #(#names,)* ..ROUTED };
        #(#functions)*
    }
}

fn call(function: &Function) -> TokenStream {
    let platform = &function.params[0].name;
    let failure = function.fail("CL_INVALID_PLATFORM");
    let call = function.forward(&quote!(target.table));
    function.define(&quote! {
        let listing = listing::for_platform(#platform);
        let Some(target) = Target::named_or_default(&listing, #platform) else { return #failure };
        let #platform = target.handle;
        unsafe { #call }
    })
}
