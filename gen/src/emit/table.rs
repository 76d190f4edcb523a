//! The dispatch table, its slots and their types.

use proc_macro2::{Literal, TokenStream};
use quote::quote;

use crate::model::{Api, Function, Version};

pub(super) fn emit(api: &Api) -> TokenStream {
    let names: Vec<_> = api.functions.iter().map(|function| &function.name).collect();
    let count = Literal::usize_unsuffixed(names.len());
    let signatures = api.functions.iter().map(signature);
    let c_names: Vec<_> = names.iter().map(|name| format!("{name}\0")).collect();
    let name_ends = c_names.iter().scan(0, |end, name| {
        *end += name.len();
        Some(Literal::usize_unsuffixed(*end))
    });
    let versions = api.functions.iter().map(|function| match function.core_since {
        Some(since) => {
            let since = version(since);
            quote!(Some(#since))
        }
        None => quote!(None),
    });
    let newest = api.functions.iter().filter_map(|function| function.core_since).max();
    let newest = newest.expect("the table has core functions");
    let newest_text = format!("OpenCL {newest}");
    let newest = version(newest);
    quote! {
        use core::mem::offset_of;
        use opencl_sys::cl_icd::cl_icd_dispatch;
        use crate::Version;

        /// The number of slots in the table.
        pub const SLOTS: usize = #count;
        /// The newest OpenCL version that the table covers.
        pub const NEWEST: Version = #newest;
        /// [`NEWEST`] as the API spells a version.
        pub const NEWEST_TEXT: &str = #newest_text;

        /// The type of each function.
        pub mod signature {
            use crate::types::*;
            #(#signatures)*
        }

        /// A complete `cl_icd_dispatch`: no slot is NULL.
        #[repr(C)]
        #[derive(Clone)]
        pub struct Table { #(pub #names: signature::#names,)* }

        /// A place in the table.
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Slot { #(#names,)* }

        pub(crate) static ALL: [Slot; SLOTS] = [#(Slot::#names),*];
        /// One string, since an array of pointers would have to be relocated at each load.
        pub(crate) const NAMES: &str = concat!(#(#c_names),*);
        pub(crate) static NAME_STARTS: [u16; SLOTS + 1] = [0, #(#name_ends),*];
        pub(crate) static CORE_SINCE: [Option<Version>; SLOTS] = [#(#versions),*];

        const _: () = {
            assert!(size_of::<Table>() == size_of::<cl_icd_dispatch>());
            #(assert!(offset_of!(Table, #names) == offset_of!(cl_icd_dispatch, #names));)*
        };
    }
}

fn signature(function: &Function) -> TokenStream {
    let (name, declarations, output) = (&function.name, function.declarations(), &function.output);
    quote!(pub type #name = unsafe extern "system" fn(#declarations) #output;)
}

fn version(Version(major, minor): Version) -> TokenStream {
    let (major, minor) = (Literal::u8_unsuffixed(major), Literal::u8_unsuffixed(minor));
    quote!(Version(#major, #minor))
}
