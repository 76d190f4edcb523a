//! The API as C macro calls, from which the tests build a fake driver and a client that sends
//! distinct values through every function.

use crate::model::{Api, Function, Returns, Routing, Width};

const LEGEND: &str = "\
/* One call per slot, of a macro that the including file defines:
 * SLOT(index, name, linkage, routing, result, index of errcode_ret or -1,
 *      (parameters), (ARG(type, index) for each), (the parameters' names)) */
";

pub(super) fn emit(api: &Api) -> String {
    api.functions.iter().fold(LEGEND.to_owned(), |text, function| text + &slot(function))
}

fn slot(function: &Function) -> String {
    let linkage = match (function.core_since, function.export) {
        (Some(_), _) => "CORE",
        (None, Some(_)) => "EXPORTED",
        (None, None) => "FETCHED",
    };
    let routing = match function.routing {
        Routing::Object { .. } => "BY_OBJECT",
        Routing::EventList => "BY_EVENT_LIST",
        Routing::Platform => "BY_PLATFORM",
        Routing::Properties => "BY_PROPERTIES",
        Routing::Name | Routing::Loader => "BY_LOADER",
    };
    let result = match function.returns {
        Returns::Status => "STATUS",
        Returns::Pointer => "POINTER",
        Returns::Nothing => "NOTHING",
    };
    let errcode = function.params.iter().position(|param| param.name == "errcode_ret");
    let errcode = errcode.map_or("-1".to_owned(), |index| index.to_string());
    let list = |empty: &str, item: fn(usize, &str) -> String| {
        let params = function.params.iter().enumerate();
        let items: Vec<_> = params.map(|(index, param)| item(index, c_type(param.width))).collect();
        if items.is_empty() { empty.to_owned() } else { items.join(", ") }
    };
    format!(
        "SLOT({}, {}, {linkage}, {routing}, {result}, {errcode},\n     ({}),\n     ({}),\n     ({}))\n",
        function.slot,
        function.name,
        list("void", |index, ty| format!("{ty} a{index}")),
        list("", |index, ty| format!("ARG({ty}, {index})")),
        list("", |index, _| format!("a{index}")),
    )
}

fn c_type(width: Width) -> &'static str {
    match width {
        Width::Bits32 => "uint32_t",
        Width::Bits64 => "uint64_t",
        Width::Word => "uintptr_t",
    }
}
