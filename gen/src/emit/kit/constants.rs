//! Tables from values to names.

use proc_macro2::{Literal, TokenStream};
use quote::{format_ident, quote};

use crate::facts::{ENUMERANTS, FLAG_SETS, FlagSet};
use crate::model::{Api, Constant, Value};

pub(in crate::emit) fn emit(api: &Api) -> TokenStream {
    let statuses = table(api, "STATUSES", Constant::status);
    let enumerants = table(api, "ENUMERANTS", |constant| match constant.value {
        Value::Number(value) if ENUMERANTS.contains(&value) => Some(value),
        _ => None,
    });
    let flags = FLAG_SETS.iter().map(|set| table(api, set.name, |constant| flag(set, constant)));
    quote! {
        //! Each table is sorted by value.
        #![allow(missing_docs)]
        use crate::api::description::Names;
        #statuses
        #enumerants
        #(#flags)*
    }
}

fn flag(set: &FlagSet, constant: &Constant) -> Option<i64> {
    let belongs =
        constant.name.starts_with(set.prefix) && set.types.contains(&&*constant.type_name);
    match constant.value {
        Value::Bit(bit) if belongs => Some(1 << bit),
        Value::Number(all) if belongs && constant.name.ends_with("_ALL") => Some(all),
        _ => None,
    }
}

fn table(api: &Api, name: &str, value_of: impl Fn(&Constant) -> Option<i64>) -> TokenStream {
    let names = api.names_by_value(value_of);
    let values = names.keys().map(|&value| Literal::i64_unsuffixed(value));
    let (table, names) = (format_ident!("{name}"), names.values());
    quote!(pub static #table: Names = Names(&[#((#values, #names)),*]);)
}
