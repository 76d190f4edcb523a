//! A structure of typed arguments for each function.

use proc_macro2::{Ident, Literal, TokenStream};
use quote::{format_ident, quote};

use crate::meaning::{Call, Element, Meaning};
use crate::model::Width;

pub(in crate::emit) fn emit(calls: &[Call<'_>]) -> TokenStream {
    let structures = calls.iter().map(structure);
    let functions = calls.iter().map(|call| format_ident!("{}", call.name));
    let (variants, types): (Vec<_>, Vec<_>) = calls.iter().map(name_and_type).unzip();
    quote! {
        //! The arguments of each function, under the names that the specification gives them.
        //! `errcode_ret` is left out: it is the [`Outcome`](crate::Outcome)'s status.
        #![allow(missing_docs, unused_variables)]
        #![allow(clippy::undocumented_unsafe_blocks, reason = "the generator has the reasons")]
        use super::functions::Function;
        use crate::values::arguments::{Arguments, Packed, SafeArguments, Unpacker};
        use crate::values::handle::*;
        use crate::values::pointer::{Address, Callback, In, Out};
        use crate::values::terminated::{Properties, Text};
        use crate::values::plain::{BufferRegion, ImageDesc, ImageFormat};

        /// The arguments of any call.
        #[derive(Clone, Copy)]
        #[non_exhaustive]
        pub enum Args<'a> { #(#variants(#types)),* }

        impl<'a> Args<'a> {
            pub(crate) fn unpack(from: &Unpacker<'a>) -> Self {
                match from.function {
                    #(Function::#functions => Self::#variants(Arguments::unpack(from))),*
                }
            }
        }
        #(#structures)*
    }
}

fn name_and_type(call: &Call<'_>) -> (Ident, TokenStream) {
    let name = format_ident!("{}", call.name.trim_start_matches("cl"));
    let borrows = call.meanings.iter().any(|meaning| {
        use Meaning::*;
        matches!(meaning, Text | Properties(_) | Partition(_) | In(..) | Out(..))
    });
    (name.clone(), if borrows { quote!(#name<'a>) } else { quote!(#name) })
}

fn structure(call: &Call<'_>) -> TokenStream {
    let (function, (_, ty)) = (format_ident!("{}", call.name), name_and_type(call));
    let shown = || (0..call.params.len()).filter(|&index| call.meanings[index] != Meaning::Status);
    let names: Vec<_> = shown().map(|index| &call.params[index].name).collect();
    let places: Vec<_> = shown().map(Literal::usize_unsuffixed).collect();
    let types = shown().map(|index| field_type(call.meanings[index], call.params[index].width));
    let safety = call.is_safe().then(|| quote!(unsafe impl<'a> SafeArguments<'a> for #ty {}));
    quote! {
        #[derive(Clone, Copy)]
        pub struct #ty { #(pub #names: #types),* }

        unsafe impl<'a> Arguments<'a> for #ty {
            const FUNCTION: Function = Function::#function;
            fn unpack(from: &Unpacker<'a>) -> Self { Self { #(#names: from.get(#places)),* } }
            fn pack(self, into: &mut Packed) { #(into.put(#places, self.#names);)* }
        }
        #safety
    }
}

fn field_type(meaning: Meaning, width: Width) -> TokenStream {
    let pointer = |wrapper, item| {
        let item = element_type(item);
        quote!(#wrapper<'a, #item>)
    };
    match meaning {
        Meaning::Handle(kind) => element_type(Element::Handle(kind)),
        Meaning::Callback => quote!(Callback),
        Meaning::Opaque | Meaning::Memory(..) => quote!(Address),
        Meaning::Text => quote!(Text<'a>),
        Meaning::Properties(item) | Meaning::Partition(item) => pointer(quote!(Properties), item),
        Meaning::In(item, _) => pointer(quote!(In), item),
        Meaning::Out(item, _) => pointer(quote!(Out), item),
        _ => integer_type(meaning, width),
    }
}

/// The integer that is passed as this parameter is.
pub(super) fn integer_type(meaning: Meaning, width: Width) -> TokenStream {
    match width {
        Width::Bits32 if meaning == Meaning::Signed => quote!(i32),
        Width::Bits32 => quote!(u32),
        Width::Bits64 => quote!(u64),
        Width::Word => quote!(usize),
    }
}

fn element_type(element: Element) -> TokenStream {
    let name = match element {
        Element::Text => return quote!(Text<'a>),
        Element::Handle(kind) => kind,
        Element::Byte => "u8",
        Element::I32 => "i32",
        Element::U32 => "u32",
        Element::U64 => "u64",
        Element::Size => "usize",
        Element::Address => "Address",
        Element::ImageFormat => "ImageFormat",
        Element::ImageDesc => "ImageDesc",
        Element::BufferRegion => "BufferRegion",
    };
    let name = format_ident!("{name}");
    quote!(#name)
}
