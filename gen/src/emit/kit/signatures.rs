//! The signature of each function, in the integers that its arguments are passed as.

use proc_macro2::{Literal, TokenStream};
use quote::{format_ident, quote};

use super::args::integer_type;
use crate::meaning::{Call, Gives};

/// The first `slots` of `calls` are those of the dispatch table.
pub(in crate::emit) fn emit(calls: &[Call<'_>], slots: usize) -> TokenStream {
    let names: Vec<_> = calls.iter().map(|call| format_ident!("{}", call.name)).collect();
    let signatures = calls.iter().map(signature);
    let visits = names.iter().enumerate().map(|(index, name)| {
        let method = if index < slots { quote!(slot) } else { quote!(extension) };
        let index = Literal::usize_unsuffixed(index);
        quote!(visitor.#method::<#name, #index>();)
    });
    quote! {
        #![allow(non_camel_case_types)]
        use super::functions::COUNT;
        use crate::api::signature::{Invoker, Signature, Visitor};

        pub(crate) static INVOKERS: [Invoker; COUNT] = [#(#names::invoke),*];

        pub(crate) fn visit_all(visitor: &mut impl Visitor) { #(#visits)* }

        #(type #names = #signatures;)*
    }
}

fn signature(call: &Call<'_>) -> TokenStream {
    let params = call.meanings.iter().zip(call.params);
    let params = params.map(|(&meaning, param)| integer_type(meaning, param.width));
    match call.gives {
        Gives::Status => quote!(fn(#(#params),*) -> i32),
        Gives::Nothing => quote!(fn(#(#params),*)),
        Gives::Object(_) | Gives::Address => quote!(fn(#(#params),*) -> usize),
    }
}
