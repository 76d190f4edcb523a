//! The general path: each call goes to the driver of the object that it names.

use proc_macro2::TokenStream;
use quote::quote;

use crate::model::{Api, Function, Routing};

pub(super) fn emit(api: &Api) -> TokenStream {
    let names = api.functions.iter().map(|function| &function.name);
    let functions = api.functions.iter().map(|function| function.define(&body(function)));
    quote! {
        //! Each function relies on its caller for the OpenCL contract, and passes that on.
        #![allow(unused_variables, clippy::single_match, clippy::undocumented_unsafe_blocks)]
        use crate::routing::resolve;
        use crate::shortcut::shortcut;
        use crate::types::*;
        use crate::{Slot, Table, fail, first_of, platform_among, signature};

        /// Routes every call by its object. It knows no default platform and lists none.
        pub const ROUTED: Table = Table { #(#names,)* };
        #(#functions)*
    }
}

fn body(function: &Function) -> TokenStream {
    let param = |index: usize| &function.params[index].name;
    match function.routing {
        Routing::Object { invalid } => {
            // The search is a function of its own, so that the shortcut stays a jump.
            let (name, object, arguments) =
                (&function.name, function.object(), function.arguments());
            let by_search = function.define(&by_object(function, &object, invalid));
            quote! {
                #[inline(never)]
                #by_search
                unsafe { shortcut(#object, Slot::#name).map_or(#name as signature::#name, |it| it.cast())(#arguments) }
            }
        }
        Routing::Platform => by_object(function, &function.object(), "CL_INVALID_PLATFORM"),
        Routing::Properties => {
            let properties = param(0);
            let platform = quote!(platform_among(#properties).unwrap_or_default());
            by_object(function, &platform, "CL_INVALID_PLATFORM")
        }
        Routing::EventList => {
            let (count, list) = (param(0), param(1));
            let call = by_object(function, &function.object(), "CL_INVALID_EVENT");
            quote!(if #count == 0 || #list.is_null() { return CL_INVALID_VALUE; } #call)
        }
        Routing::Name | Routing::Loader => function.fail("CL_INVALID_OPERATION"),
    }
}

fn by_object(function: &Function, object: &TokenStream, invalid: &str) -> TokenStream {
    let (name, arguments, failure) = (&function.name, function.arguments(), function.fail(invalid));
    quote! {
        unsafe {
            match resolve(#object, Slot::#name) {
                Some(function) => function.cast::<signature::#name>()(#arguments),
                None => #failure,
            }
        }
    }
}

impl Function {
    /// Passes the call on by the fast path. Choosing a function first and then making one call
    /// lets LLVM emit a jump; with a call in each branch it copies the stack arguments.
    pub(super) fn forward_by_object(&self) -> TokenStream {
        let (name, first, arguments) = (&self.name, &self.params[0].name, self.arguments());
        let function = if self.routing == Routing::EventList {
            let list = &self.params[1].name;
            quote!(function_for_list(#first, #list, Slot::#name))
        } else {
            quote!(function_for(#first, Slot::#name))
        };
        quote!(#function.cast::<signature::#name>()(#arguments))
    }

    /// The object whose driver gets the call.
    pub(super) fn object(&self) -> TokenStream {
        let first = &self.params[0].name;
        if self.routing == Routing::EventList {
            let list = &self.params[1].name;
            quote!(first_of(#first, #list))
        } else {
            quote!(#first)
        }
    }
}
