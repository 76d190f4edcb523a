//! Builds the model from the source of the `opencl-sys` release that `Cargo.lock` pins.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use cargo_metadata::MetadataCommand;
use syn::visit_mut::VisitMut;
use syn::{
    Abi, BinOp, Expr, GenericArgument, Ident, Item, Lit, PathArguments, ReturnType, Type,
    TypeFnPtr, UnOp,
};

use crate::facts::{self, Run};
use crate::model::{Api, Constant, Extension, Function, Param, Returns, Routing, Value, Width};

/// Reads the API that the workspace at `root` is built against.
pub fn read_api(root: &Path) -> Result<Api> {
    let items = read_items(&locate_sources(root)?)?;
    let aliases = Aliases::of(&items);
    let mut run = Run::Fetched;
    let mut functions = Vec::new();
    for (slot, name) in slot_names(&items)?.into_iter().enumerate() {
        run = facts::look_up(facts::RUNS, &name.to_string()).unwrap_or(run);
        let function = read_function(&aliases, slot, &name, run);
        functions.push(function.with_context(|| format!("in {name}"))?);
    }
    let extensions = extension_names(&items)
        .filter(|name| functions.iter().all(|function| function.name != *name))
        .map(|name| read_signature(&aliases, &name).with_context(|| format!("in {name}")))
        .collect::<Result<_>>()?;
    Ok(Api { functions, extensions, constants: items.iter().filter_map(read_constant).collect() })
}

fn locate_sources(root: &Path) -> Result<PathBuf> {
    let metadata = MetadataCommand::new().current_dir(root).exec()?;
    let package = metadata.packages.iter().find(|package| package.name.as_str() == "opencl-sys");
    let manifest = &package.context("the workspace does not use opencl-sys")?.manifest_path;
    Ok(manifest.with_file_name("src").into())
}

fn read_items(folder: &Path) -> Result<Vec<Item>> {
    let mut paths =
        fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    paths.sort();
    let mut items = Vec::new();
    for path in paths {
        let file = syn::parse_file(&fs::read_to_string(&path)?);
        items.extend(file.with_context(|| format!("in {}", path.display()))?.items);
    }
    Ok(items)
}

/// The table's fields, less the stand-ins that `cfg` attributes swap in for three of them.
fn slot_names(items: &[Item]) -> Result<Vec<Ident>> {
    let table = items.iter().find_map(|item| match item {
        Item::Struct(table) if table.ident == "_cl_icd_dispatch" => Some(table),
        _ => None,
    });
    let fields = table.context("no _cl_icd_dispatch")?.fields.iter();
    let functions = fields.filter(|field| type_name(&field.ty).as_deref() != Some("intptr_t"));
    Ok(functions.filter_map(|field| field.ident.clone()).collect())
}

/// Every function that has a type and that a program may call.
fn extension_names(items: &[Item]) -> impl Iterator<Item = Ident> {
    items.iter().filter_map(|item| {
        let Item::Type(alias) = item else { return None };
        let name = alias.ident.to_string();
        let name = name.strip_suffix("_t").filter(|name| !name.contains('_'))?;
        let is_for_programs = !name.starts_with("clIcd") && !name.contains("Layer");
        (name.starts_with("cl") && is_for_programs).then(|| Ident::new(name, alias.ident.span()))
    })
}

fn read_signature(aliases: &Aliases, name: &Ident) -> Result<Extension> {
    let mut signature = aliases.signature(name).context("no function type")?.clone();
    SystemAbi.visit_type_fn_ptr_mut(&mut signature);
    let params = signature.inputs.into_iter().map(|arg| {
        let (name, _) = arg.name.context("a parameter has no name")?;
        Ok(Param { name, width: aliases.width(&arg.ty)?, ty: arg.ty })
    });
    let params = params.collect::<Result<Vec<_>>>()?;
    let returns = match &signature.output {
        ReturnType::Default => Returns::Nothing,
        ReturnType::Type(_, ty) if aliases.width(ty)? == Width::Word => Returns::Pointer,
        ReturnType::Type(..) => Returns::Status,
    };
    Ok(Extension { name: name.clone(), params, output: signature.output, returns })
}

fn read_function(aliases: &Aliases, slot: usize, name: &Ident, run: Run) -> Result<Function> {
    let Extension { name, params, output, returns } = read_signature(aliases, name)?;
    let (core_since, export) = match run {
        Run::Core(version) => (Some(version), Some(version)),
        Run::Exported(version) => (None, Some(version)),
        Run::Fetched => (None, None),
    };
    let routing =
        routing(&name, &params).context("nothing routes it: add it to facts::ROUTINGS")?;
    Ok(Function { name, slot, params, output, returns, core_since, export, routing })
}

fn routing(name: &Ident, params: &[Param]) -> Option<Routing> {
    facts::look_up(facts::ROUTINGS, &name.to_string())
        .or_else(|| facts::look_up(facts::HANDLES, &type_name(&params.first()?.ty)?))
}

fn read_constant(item: &Item) -> Option<Constant> {
    let Item::Const(item) = item else { return None };
    let value = match &*item.expr {
        Expr::Binary(shift) if matches!(shift.op, BinOp::Shl(_)) && number(&shift.left)? == 1 => {
            Value::Bit(number(&shift.right)?.try_into().ok()?)
        }
        other => Value::Number(number(other)?),
    };
    Some(Constant { name: item.ident.to_string(), type_name: type_name(&item.ty)?, value })
}

fn number(expression: &Expr) -> Option<i64> {
    match expression {
        Expr::Lit(literal) => match &literal.lit {
            Lit::Int(integer) => integer.base10_parse().ok(),
            _ => None,
        },
        Expr::Unary(minus) if matches!(minus.op, UnOp::Neg(_)) => Some(-number(&minus.expr)?),
        _ => None,
    }
}

/// The last word of a type's path: `cl_mem`, or `Option` for `Option<T>`.
pub(crate) fn type_name(ty: &Type) -> Option<String> {
    let Type::Path(ty) = ty else { return None };
    Some(ty.path.segments.last()?.ident.to_string())
}

/// The crate's `type` items, by name.
struct Aliases<'a>(HashMap<String, &'a Type>);

impl<'a> Aliases<'a> {
    fn of(items: &'a [Item]) -> Self {
        let aliases = items.iter().filter_map(|item| match item {
            Item::Type(alias) => Some((alias.ident.to_string(), &*alias.ty)),
            _ => None,
        });
        Self(aliases.collect())
    }

    /// The `F` of `type NAME_t = Option<F>`.
    fn signature(&self, function: &Ident) -> Option<&'a TypeFnPtr> {
        let Type::Path(option) = self.0.get(&format!("{function}_t"))? else { return None };
        let PathArguments::AngleBracketed(inner) = &option.path.segments.last()?.arguments else {
            return None;
        };
        match inner.args.first()? {
            GenericArgument::Type(Type::FnPtr(signature)) => Some(signature),
            _ => None,
        }
    }

    fn width(&self, ty: &Type) -> Result<Width> {
        let Some(name) = type_name(ty) else { return Ok(Width::Word) };
        match name.as_str() {
            "i32" | "u32" | "c_int" | "c_uint" => Ok(Width::Bits32),
            "i64" | "u64" => Ok(Width::Bits64),
            "Option" | "usize" | "size_t" | "intptr_t" => Ok(Width::Word),
            alias => match self.0.get(alias) {
                Some(ty) => self.width(ty),
                None => bail!("unknown type {alias}"),
            },
        }
    }
}

/// `opencl-sys` writes `extern "C"`, which is wrong on 32-bit Windows, for callbacks too.
struct SystemAbi;

impl VisitMut for SystemAbi {
    fn visit_abi_mut(&mut self, abi: &mut Abi) {
        *abi = syn::parse_quote!(extern "system");
    }
}
