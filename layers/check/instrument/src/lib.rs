//! Compiles checks into OpenCL C. It calls no driver, and runs in a child of the command.
//!
//! | part | its job |
//! |---|---|
//! | `clang` | finding and running it |
//! | `text` | the preprocessed source: its tokens, and the way back to the user's lines |
//! | `macros` | the macros of the driver's that a source depends on |
//! | `tree` | clang's syntax tree, and what is known of each function |
//! | `warnings` | what shows with no run |
//! | `rewrite` | the checked source, which begins with `prelude/` |

#![forbid(unsafe_code)]

mod clang;
mod macros;
mod rewrite;
mod text;
mod tree;
mod warnings;

use std::fs;
use std::io::Write;
use std::path::Path;

pub use clang::Clang;
use clmux_check_protocol::{Reason, Reply, Request};
use sha2::{Digest, Sha256};
use tempfile::NamedTempFile;

use crate::macros::Tested;
use crate::text::{Files, Text};
use crate::tree::Program;

/// Gives the [`Reply`] as JSON. Rewritten sources are kept in the folder `kept`.
pub fn answer(clang: &Clang, request: &Request, kept: &Path) -> Vec<u8> {
    let prepared = match prepare(clang, request) {
        Ok(prepared) => prepared,
        Err(reply) => return json(&reply),
    };
    // The files are known only now, and the program may have changed one since it last asked.
    let Prepared { expanded, files, guard } = &prepared;
    let Request { options, checks, habits, .. } = request;
    let key = json(&(expanded, guard, files.texts(), options, checks, habits));
    let path = kept.join(format!("{:x}.json", Sha256::digest(key)));
    if let Ok(reply) = fs::read(&path) {
        return reply;
    }
    let reply = json(&rewritten(clang, request, prepared).unwrap_or_else(refusal));
    if let Ok(mut draft) = NamedTempFile::new_in(kept)
        && draft.write_all(&reply).is_ok()
    {
        _ = draft.persist(&path);
    }
    reply
}

pub fn refusal(reason: Reason) -> Reply {
    Reply::Done { rewritten: Err(reason), warnings: Vec::new() }
}

struct Prepared {
    expanded: String,
    files: Files,
    /// The condition under which the driver would have expanded it otherwise.
    guard: String,
}

fn prepare(clang: &Clang, request: &Request) -> Result<Prepared, Box<Reply>> {
    let refused = |reason| Box::new(refusal(reason));
    let output =
        clang.preprocess(request, &macros::definitions(&request.macros)).map_err(refused)?;
    let files = Files::read(request, &output.text).map_err(refused)?;
    let tested = Tested::scan(&files, &request.options).map_err(refused)?;
    // An `#error` may only mean that a macro of the driver's was missed.
    if let Some(probe) = tested.probe(&request.macros, request.is_thorough || output.has_failed) {
        return Err(Reply::Ask(probe).into());
    }
    if output.has_failed {
        return Err(refused(Reason::Unparsed));
    }
    if macros::quotes_a_macro(&output.text, &files) {
        return Err(refused(Reason::Macros));
    }
    let guard = tested.guard(&request.macros).map_err(refused)?;
    Ok(Prepared { expanded: macros::restore(&output.text).map_err(refused)?, files, guard })
}

fn rewritten(clang: &Clang, request: &Request, prepared: Prepared) -> Result<Reply, Reason> {
    let text = Text::new(&prepared.expanded, prepared.files);
    let parsed = clang.parse(&text.code, &request.options)?;
    let program = Program::new(&parsed.root);
    let warnings = warnings::all(&text, &program, &parsed.diagnostics, &request.options);
    let rewritten = rewrite::program(&text, &program, request, &prepared.guard);
    Ok(Reply::Done { rewritten, warnings })
}

fn json(value: &impl serde::Serialize) -> Vec<u8> {
    serde_json::to_vec(value).expect("each map has text for its keys")
}

/// Property tests are seeded, so that a failure repeats.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { rng_seed, failure_persistence: None, ..Default::default() }
}
