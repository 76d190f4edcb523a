//! The list of functions, and the description of each.

use proc_macro2::{Literal, TokenStream};
use quote::{format_ident, quote};

use crate::facts::{self, REVISIONS};
use crate::meaning::{Call, Element, Gives, Length, Meaning, Role};

pub(in crate::emit) fn emit(calls: &[Call<'_>]) -> TokenStream {
    let names: Vec<_> = calls.iter().map(|call| format_ident!("{}", call.name)).collect();
    let (count, descriptions) =
        (Literal::usize_unsuffixed(calls.len()), calls.iter().map(describe));
    quote! {
        use super::constants::*;
        use super::params::Param as P;
        use crate::api::description::{
            Access, Description, Element, Gives, Length::*, Meaning::*, Revision, Role,
        };
        use crate::api::kind::Kind;

        /// Every function that a layer can hook: those of the dispatch table, in its order, and
        /// then the extension functions that programs fetch by address.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[allow(non_camel_case_types, missing_docs)]
        pub enum Function { #(#names),* }

        pub(crate) const COUNT: usize = #count;
        pub(crate) static ALL: [Function; COUNT] = [#(Function::#names),*];
        pub(crate) static DESCRIPTIONS: [Description; COUNT] = [#(#descriptions),*];
    }
}

fn describe(call: &Call<'_>) -> TokenStream {
    let name = &call.name;
    let names: Vec<_> = call.params.iter().map(|param| param.name.to_string()).collect();
    let keys = call.params.iter().map(|param| &param.name);
    let meanings = call.meanings.iter().map(|&it| meaning(it));
    let gives = match call.gives {
        Gives::Status => quote!(Status),
        Gives::Address => quote!(Address),
        Gives::Nothing => quote!(Nothing),
        Gives::Object(name) => with_kind(&quote!(Object), name),
    };
    let role = match call.role {
        Role::Retain(name) => with_kind(&quote!(Retain), name),
        Role::Release(kind, place) => {
            let (kind, place) = (format_ident!("{kind}"), Literal::usize_unsuffixed(place));
            quote!(Release(Kind::#kind, #place))
        }
        Role::Other => quote!(Other),
    };
    let can_create = matches!(call.gives, Gives::Object(_))
        || call.meanings.iter().any(|it| matches!(it, Meaning::Out(Element::Handle(_), _)));
    let named = |is_it: fn(&str) -> bool| place(names.iter().position(|name| is_it(name)));
    let status = named(|name| name == "errcode_ret");
    let wait_list = named(|name| name == "event_wait_list");
    let blocking = named(|name| name.starts_with("blocking"));
    let new_event = Meaning::Out(Element::Handle("Event"), Length::Fixed(1));
    let event = place(call.meanings.iter().position(|&it| it == new_event));
    // An output list stands between its room and the place for its length.
    let is_list = |index: &usize| {
        matches!(call.meanings[*index], Meaning::Out(_, Length::Param(room)) if room + 1 == *index)
            && matches!(call.meanings.get(index + 1), Some(Meaning::Out(_, Length::Fixed(1))))
    };
    let answer = place((0..names.len()).find(is_list));
    let revision = facts::look_up(REVISIONS, name).map_or(quote!(None), |(extension, since)| {
        let since = since.map(Literal::u32_unsuffixed);
        quote!(Some(Revision { extension: #extension, since: [#(#since),*] }))
    });
    quote!(Description {
        name: #name, params: &[#((#names, #meanings)),*], gives: Gives::#gives, role: Role::#role,
        keys: &[#(P::#keys),*], can_create: #can_create,
        status: #status, wait_list: #wait_list, event: #event, blocking: #blocking,
        answer: #answer, revision: #revision,
    })
}

fn place(index: Option<usize>) -> TokenStream {
    index.map(Literal::usize_unsuffixed).map_or(quote!(None), |index| quote!(Some(#index)))
}

fn with_kind(variant: &TokenStream, kind: &str) -> TokenStream {
    let kind = format_ident!("{kind}");
    quote!(#variant(Kind::#kind))
}

fn meaning(meaning: Meaning) -> TokenStream {
    let of = |variant, item| {
        let item = element(item);
        quote!(#variant(#item))
    };
    let array = |variant, item, count| {
        let (item, count) = (element(item), length(count));
        quote!(#variant(#item, #count))
    };
    match meaning {
        Meaning::Unsigned => quote!(Unsigned),
        Meaning::Signed => quote!(Signed),
        Meaning::Bool => quote!(Bool),
        Meaning::Enumerant => quote!(Enumerant),
        Meaning::Bits => quote!(Bits),
        Meaning::Callback => quote!(Callback),
        Meaning::Opaque => quote!(Opaque),
        Meaning::Text => quote!(Text),
        Meaning::Status => quote!(Status),
        Meaning::Flags(set) => {
            let set = format_ident!("{set}");
            quote!(Flags(&#set))
        }
        Meaning::Handle(kind) => with_kind(&quote!(Handle), kind),
        Meaning::Memory(access, count) => {
            let (access, count) = (format_ident!("{}", format!("{access:?}")), length(count));
            quote!(Memory(Access::#access, #count))
        }
        Meaning::Properties(item) => of(quote!(Properties), item),
        Meaning::Partition(item) => of(quote!(Partition), item),
        Meaning::In(item, count) => array(quote!(In), item, count),
        Meaning::Out(item, count) => array(quote!(Out), item, count),
    }
}

fn element(element: Element) -> TokenStream {
    if let Element::Handle(kind) = element {
        return with_kind(&quote!(Element::Handle), kind);
    }
    let variant = format_ident!("{}", format!("{element:?}"));
    quote!(Element::#variant)
}

fn length(length: Length) -> TokenStream {
    let (variant, number) = match length {
        Length::Fixed(count) => (quote!(Fixed), count),
        Length::Param(place) => (quote!(Param), place),
        Length::Implied => return quote!(Implied),
    };
    let number = Literal::usize_unsuffixed(number);
    quote!(#variant(#number))
}
