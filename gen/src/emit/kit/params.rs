//! The name of every parameter.

use std::collections::BTreeMap;

use proc_macro2::{Literal, TokenStream};
use quote::quote;

use crate::meaning::Call;

pub(in crate::emit) fn emit(calls: &[Call<'_>]) -> TokenStream {
    let params = calls.iter().flat_map(|call| call.params);
    let sorted = BTreeMap::from_iter(params.map(|param| (param.name.to_string(), &param.name)));
    let count = Literal::usize_unsuffixed(sorted.len());
    let (names, variants): (Vec<_>, Vec<_>) = sorted.into_iter().unzip();
    quote! {
        /// A parameter of any function, under the name that the specification gives it.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[allow(non_camel_case_types, missing_docs)]
        #[non_exhaustive]
        pub enum Param { #(#variants),* }

        /// In the order of `param as usize`, which is sorted.
        pub(crate) static NAMES: [&str; #count] = [#(#names),*];
    }
}
