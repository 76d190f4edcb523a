//! The names of the error codes, for those who do without the layer kit.

use proc_macro2::{Literal, TokenStream};
use quote::quote;

use crate::model::{Api, Constant};

pub(super) fn emit(api: &Api) -> TokenStream {
    let names = api.names_by_value(Constant::status);
    let (values, names) = (names.keys().copied().map(Literal::i64_unsuffixed), names.values());
    quote! {
        /// The name that the headers give to a function's result.
        #[inline]
        pub fn status_name(status: i32) -> Option<&'static str> {
            Some(match status {
                #(#values => #names,)*
                _ => return None,
            })
        }
    }
}
