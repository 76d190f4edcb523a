//! What a parameter holds, going by the API's conventions for types, names and neighbours.

use proc_macro2::{Literal, TokenStream};
use quote::{format_ident, quote};
use syn::{Ident, Type};

use crate::facts::{self, FLAG_SETS, KINDS};
use crate::model::{Function, Param, Width};
use crate::parse::type_name;

/// The variant of the tracer's `Kind` for this type of handle.
pub(super) fn kind(type_name: &str) -> Option<Ident> {
    facts::look_up(KINDS, type_name).map(|kind| format_ident!("{kind}"))
}

/// The tracer's `Shape` for the parameter at `index`.
pub(super) fn shape(function: &Function, index: usize) -> TokenStream {
    let param = &function.params[index];
    match (param.pointee(), type_name(&param.ty)) {
        (Some(pointee), _) if param.is_output() => output(param, &pointee, index),
        (Some(pointee), _) => input(function, &pointee, index),
        (None, Some(name)) => value(&name, param.width),
        (None, None) => quote!(Address),
    }
}

fn value(type_name: &str, width: Width) -> TokenStream {
    if let Some(kind) = kind(type_name) {
        return quote!(Handle(#kind));
    }
    if let Some(set) = FLAG_SETS.iter().find(|set| set.types.contains(&type_name)) {
        let set = format_ident!("{}", set.name);
        return quote!(Flags(&#set));
    }
    match (type_name, width) {
        ("cl_bool", _) => quote!(Bool),
        ("cl_int" | "cl_GLint", _) => quote!(Signed),
        ("cl_uint" | "cl_GLuint" | "size_t", _) => quote!(Unsigned),
        ("cl_GLenum", _) | (_, Width::Word | Width::Bits64) => quote!(Address),
        (_, Width::Bits32) => quote!(Enumerant),
    }
}

fn input(function: &Function, pointee: &str, index: usize) -> TokenStream {
    let place = |name: &str| function.place_of(name).map(Literal::usize_unsuffixed);
    if let Some(kind) = kind(pointee) {
        let count = Literal::usize_unsuffixed(index - 1);
        return quote!(Handles { kind: #kind, count: #count });
    }
    let name = function.params[index].name.to_string();
    match (pointee, name.as_str()) {
        ("c_char", _) => quote!(Text),
        ("cl_image_format", _) => quote!(ImageFormat),
        ("cl_image_desc", _) => quote!(ImageDesc),
        ("cl_context_properties", _) => quote!(ContextProperties),
        ("cl_queue_properties" | "cl_mem_properties" | "cl_sampler_properties", _) => {
            quote!(Properties)
        }
        (_, "buffer_create_info") => quote!(BufferRegion),
        (_, _) if name.ends_with("origin") || name == "region" => quote!(Triple),
        (_, _) if name.contains("_work_") => {
            let dimensions = place("work_dim");
            quote!(WorkSizes { dimensions: #dimensions })
        }
        ("c_void", _) => match place(&format!("{}_size", name.trim_end_matches("_value"))) {
            Some(size) => quote!(Bytes { size: #size }),
            None => quote!(Address),
        },
        _ => quote!(Address),
    }
}

/// An output list or answer stands between its room and the place for its length.
fn output(param: &Param, pointee: &str, index: usize) -> TokenStream {
    let [room, length] = [index - 1, index + 1].map(Literal::usize_unsuffixed);
    match (pointee, param.name.to_string().as_str(), kind(pointee)) {
        (_, "errcode_ret", _) => quote!(Status),
        ("cl_event", ..) => quote!(NewEvent),
        (.., Some(kind)) => quote!(NewHandles { kind: #kind, room: #room, count: #length }),
        (_, "param_value", _) => quote!(Answer { room: #room, size: #length }),
        ("cl_uint", ..) => quote!(NewCount),
        ("size_t", "param_value_size_ret", _) => quote!(NewSize),
        _ => quote!(Address),
    }
}

impl Param {
    pub(super) fn pointee(&self) -> Option<String> {
        let Type::Ptr(pointer) = &self.ty else { return None };
        type_name(&pointer.elem)
    }

    pub(super) fn is_output(&self) -> bool {
        let ty = &self.ty;
        quote!(#ty).to_string().starts_with("* mut")
    }
}

impl Function {
    pub(super) fn place_of(&self, name: &str) -> Option<usize> {
        self.params.iter().position(|param| param.name == name)
    }
}
