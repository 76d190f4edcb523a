//! What each parameter and result means, for the layer kit. A pointer that no rule covers is an
//! error: a wrong length would have a layer read what it must not.

mod model;
mod pointers;
mod safety;

use anyhow::{Context, Result};
use syn::ReturnType;

pub(crate) use self::model::*;
use crate::facts::{self, FLAG_SETS, FREES, KINDS};
use crate::model::{Api, Param, Returns, Width};
use crate::parse::type_name;

/// The functions of the table, in its order, and then those that are only fetched by address.
pub(crate) fn calls(api: &Api) -> Result<Vec<Call<'_>>> {
    let in_table = api.functions.iter().map(|it| (&it.name, &it.params, &it.output, it.returns));
    let fetched = api.extensions.iter().map(|it| (&it.name, &it.params, &it.output, it.returns));
    let call = |(name, params, output, returns): (&syn::Ident, _, _, _)| {
        describe(name.to_string(), params, output, returns).with_context(|| format!("in {name}"))
    };
    in_table.chain(fetched).map(|(a, b, c, d)| call((a, b.as_slice(), c, d))).collect()
}

fn describe<'a>(
    name: String,
    params: &'a [Param],
    output: &ReturnType,
    returns: Returns,
) -> Result<Call<'a>> {
    let meaning = |index: usize| match type_name(&params[index].ty) {
        Some(ty) => Ok(of_value(&ty, params[index].width)),
        None => pointers::meaning(&name, params, index)
            .with_context(|| format!("no rule describes the pointer {}", params[index].name)),
    };
    let meanings = (0..params.len()).map(meaning).collect::<Result<Vec<_>>>()?;
    let gives = match (returns, output) {
        (Returns::Status, _) => Gives::Status,
        (_, ReturnType::Default) => Gives::Nothing,
        _ if name.contains("Alloc") => Gives::Object("Svm"),
        (_, ReturnType::Type(_, ty)) => type_name(ty)
            .and_then(|ty| facts::look_up(KINDS, &ty))
            .map_or(Gives::Address, Gives::Object),
    };
    let role = match meanings.first() {
        Some(Meaning::Handle(kind)) if name.starts_with("clRetain") => Role::Retain(kind),
        Some(Meaning::Handle(kind)) if name.starts_with("clRelease") => Role::Release(kind, 0),
        _ if FREES.contains(&&*name) => Role::Release("Svm", params.len() - 1),
        _ => Role::Other,
    };
    Ok(Call { name, params, meanings, gives, role })
}

fn of_value(ty: &str, width: Width) -> Meaning {
    if let Some(kind) = facts::look_up(KINDS, ty) {
        return Meaning::Handle(kind);
    }
    if let Some(set) = FLAG_SETS.iter().find(|set| set.types.contains(&ty)) {
        return Meaning::Flags(set.name);
    }
    match (ty, width) {
        ("Option", _) => Meaning::Callback,
        ("cl_bool", _) => Meaning::Bool,
        ("cl_int" | "cl_GLint" | "c_int", _) => Meaning::Signed,
        ("cl_uint" | "cl_GLuint" | "size_t" | "usize", _) => Meaning::Unsigned,
        ("cl_GLenum", _) | (_, Width::Bits64) => Meaning::Bits,
        // The objects of OpenGL, EGL and Direct3D.
        (_, Width::Word) => Meaning::Opaque,
        (_, Width::Bits32) => Meaning::Enumerant,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pointer_that_no_rule_covers_fails_generation() {
        let name = syn::parse_quote!(novelty);
        let params = [Param { name, ty: syn::parse_quote!(*mut c_void), width: Width::Word }];
        let error = describe("clNew".into(), &params, &ReturnType::Default, Returns::Nothing).err();
        assert_eq!(error.unwrap().to_string(), "no rule describes the pointer novelty");
    }
}
