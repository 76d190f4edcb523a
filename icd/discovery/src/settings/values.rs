//! From text to a value. Words are case-blind, and spaces around them do not count.

use std::env;
use std::ffi::OsStr;
use std::path::PathBuf;
use std::time::Duration;

use tracing::level_filters::LevelFilter;

/// The error says what was expected.
pub(super) type Parsed<T> = Result<T, &'static str>;

pub(super) fn word(text: &OsStr) -> String {
    text.to_string_lossy().trim().to_ascii_lowercase()
}

pub(super) fn path(text: &OsStr) -> Parsed<PathBuf> {
    if text.is_empty() { Err("a path") } else { Ok(text.into()) }
}

/// An empty item would mean the current directory, which is never searched.
pub(super) fn paths(text: &OsStr) -> Parsed<Vec<PathBuf>> {
    Ok(env::split_paths(text).filter(|path| !path.as_os_str().is_empty()).collect())
}

pub(super) fn switch(text: &OsStr) -> Parsed<bool> {
    match &*word(text) {
        "1" | "t" | "true" | "yes" | "on" => Ok(true),
        "0" | "f" | "false" | "no" | "off" => Ok(false),
        _ => Err("1 or 0"),
    }
}

pub(super) fn sort(text: &OsStr) -> Parsed<bool> {
    match &*word(text) {
        "devices" => Ok(true),
        "none" => Ok(false),
        _ => Err("devices or none"),
    }
}

pub(super) fn index(text: &OsStr) -> Parsed<usize> {
    word(text).parse().or(Err("a number from 0 up"))
}

/// To the millisecond, without the large code and tables that parse a float.
pub(super) fn seconds(text: &OsStr) -> Parsed<Duration> {
    let word = word(text);
    let (whole, fraction) = word.split_once('.').unwrap_or((&word, ""));
    let milliseconds = format!("{whole}{fraction:0<3.3}").parse().ok();
    let in_range = milliseconds.filter(|count| (1..=86_400_000).contains(count));
    in_range.map(Duration::from_millis).ok_or("seconds, from 0.001 to 86400")
}

pub(super) fn level(text: &OsStr) -> Parsed<LevelFilter> {
    match &*word(text) {
        "off" => Ok(LevelFilter::OFF),
        "error" => Ok(LevelFilter::ERROR),
        "warn" | "warning" => Ok(LevelFilter::WARN),
        "info" => Ok(LevelFilter::INFO),
        "debug" | "trace" => Ok(LevelFilter::DEBUG),
        _ => Err("off, error, warn, info or debug"),
    }
}

/// ocl-icd's mask, whose bits from 4 up ask for its internals.
pub(super) fn debug_mask(text: &OsStr) -> Parsed<Option<LevelFilter>> {
    Ok(match index(text) {
        Ok(0) => None,
        Ok(1..4) => Some(LevelFilter::INFO),
        Ok(_) | Err(_) => Some(LevelFilter::DEBUG),
    })
}
