//! What the tracer knows of each function.

use proc_macro2::{Literal, TokenStream};
use quote::quote;
use syn::ReturnType;

use super::shape::{kind, shape};
use crate::model::{Api, Function, Returns};
use crate::parse::type_name;

pub(in crate::emit) fn emit(api: &Api) -> TokenStream {
    let functions = api.functions.iter().map(describe);
    quote! {
        use clmux_dispatch::SLOTS;
        use super::constants::*;
        use crate::api::{Function, Gives, Kind::*, Role, Shape::*};

        /// In table order.
        pub(crate) static FUNCTIONS: [Function; SLOTS] = [#(#functions),*];
    }
}

fn describe(function: &Function) -> TokenStream {
    let name = function.name.to_string();
    let names = function.params.iter().map(|param| param.name.to_string());
    let shapes = (0..function.params.len()).map(|index| shape(function, index));
    let (gives, role) = (gives(function), role(function, &name));
    quote!(Function { name: #name, params: &[#((#names, #shapes)),*], gives: #gives, role: #role })
}

fn gives(function: &Function) -> TokenStream {
    let ReturnType::Type(_, ty) = &function.output else { return quote!(Gives::Nothing) };
    match (function.returns, type_name(ty).and_then(|name| kind(&name))) {
        (Returns::Status, _) => quote!(Gives::Status),
        (_, Some(kind)) => quote!(Gives::Object(#kind)),
        _ if function.name == "clSVMAlloc" => quote!(Gives::Object(Svm)),
        _ => quote!(Gives::Address),
    }
}

fn role(function: &Function, name: &str) -> TokenStream {
    let subject = || kind(&type_name(&function.params.first()?.ty)?);
    let place = |index: Option<usize>| match index.map(Literal::usize_unsuffixed) {
        Some(index) => quote!(Some(#index)),
        None => quote!(None),
    };
    if name.starts_with("clRetain") {
        let kind = subject();
        quote!(Role::Retain(#kind))
    } else if name.starts_with("clRelease") {
        let kind = subject();
        quote!(Role::Release { kind: #kind, object: 0 })
    } else if name == "clSVMFree" {
        quote!(Role::Release { kind: Svm, object: 1 })
    } else if let Some(event) = function.command_event() {
        let event = Literal::usize_unsuffixed(event);
        let mut names = function.params.iter().map(|param| param.name.to_string());
        let blocking = place(names.position(|name| name.starts_with("blocking_")));
        let kernel = place(function.place_of("kernel"));
        quote!(Role::Command { event: #event, blocking: #blocking, kernel: #kernel })
    } else {
        quote!(Role::Other)
    }
}

impl Function {
    /// The place of a command's optional event, which follows the wait list.
    pub(super) fn command_event(&self) -> Option<usize> {
        Some(self.place_of("event_wait_list")? + 1)
    }
}
