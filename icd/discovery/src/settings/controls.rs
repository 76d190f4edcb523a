//! The controls: the settings that the layer `clmux_tune` carries out.

use std::ffi::{OsStr, OsString};

use super::values::{self, Parsed};

/// Their variables. One string, since an array's pointers would be relocated at every start.
const VARIABLES: &str =
    "CLMUX_WAIT CLMUX_BUILD_OPTIONS CLMUX_KERNELS CLMUX_DEVICE_TYPE CLMUX_HIDE_EXTENSIONS";

/// A control that is on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Control {
    pub variable: &'static str,
    /// In the one spelling that the layer reads.
    pub value: OsString,
}

impl Control {
    pub fn variables() -> impl Iterator<Item = &'static str> {
        VARIABLES.split(' ')
    }

    /// What `text` makes of the control that has this variable. It is `None` for one that is
    /// turned off, and the error says what was expected.
    #[cold]
    pub fn parse(variable: &'static str, text: &OsStr) -> Result<Option<Self>, &'static str> {
        let word = values::word(text);
        if word.is_empty() || values::switch(text) == Ok(false) {
            return Ok(None);
        }
        let value = match (variable, &*word) {
            ("CLMUX_WAIT", "sleep") => word.into(),
            ("CLMUX_WAIT", _) => return Err("sleep or off"),
            ("CLMUX_DEVICE_TYPE", "gpu" | "cpu" | "accelerator") => word.into(),
            ("CLMUX_DEVICE_TYPE", _) => return Err("gpu, cpu, accelerator or off"),
            ("CLMUX_BUILD_OPTIONS", _) => build_options(text)?,
            ("CLMUX_KERNELS", _) => folder(text)?,
            _ => patterns(&word)?,
        };
        Ok(Some(Self { variable, value }))
    }
}

/// With plain spaces: not every driver takes a line end for one, and none a no-break space.
fn build_options(text: &OsStr) -> Parsed<OsString> {
    let options = text.to_str().unwrap_or_default().trim().replace(char::is_whitespace, " ");
    let quotes = options.matches('"').count() - options.matches("\\\"").count();
    if !options.starts_with('-') || options.contains(char::is_control) {
        Err("compiler options, such as -cl-std=CL1.2")
    } else if quotes % 2 == 1 {
        Err("a closing quote")
    } else {
        Ok(options.into())
    }
}

/// Nobody means a folder called `1` or `~`.
pub(super) fn folder(text: &OsStr) -> Parsed<OsString> {
    let (bytes, is_blank) = (text.as_encoded_bytes(), values::word(text).is_empty());
    if bytes.starts_with(b"~") {
        Err("a folder, with the home folder written out in place of `~`")
    } else if is_blank || values::switch(text).is_ok() || bytes.contains(&0) {
        Err("a folder")
    } else {
        Ok(text.into())
    }
}

/// Spaces part the items too, as they do in a driver's own list.
fn patterns(list: &str) -> Parsed<OsString> {
    let mut patterns = String::new();
    for item in list.split(|it: char| it == ',' || it.is_whitespace()).filter(|it| !it.is_empty()) {
        let pattern = item.strip_prefix('!').unwrap_or(item);
        let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"_*?".contains(&byte);
        if pattern.is_empty() || !pattern.bytes().all(is_allowed) {
            patterns.clear();
            break;
        }
        patterns.extend([if patterns.is_empty() { "" } else { "," }, item]);
    }
    if patterns.is_empty() {
        Err("extensions or patterns, such as cl_khr_fp16,*_gl_*")
    } else {
        Ok(patterns.into())
    }
}
