//! One run, from the program's start to the verdict.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Result, ensure};
use clmux_os::StandIn;
use clmux_os::mailbox::{self, Message};

use super::layer;
use super::mailbox::{Mail, Mailbox};
use super::output::{Format, Output};
use crate::prefix::Prefix;
use crate::{os, text};

/// The layers that have a command, and so a verdict, of their own.
const TOOLS: [&str; 2] = ["trace", "check"];

/// `clmux trace` or `clmux check`, as the user has asked for it.
pub(crate) struct Tool {
    /// That of the subcommand, and of the layer.
    pub(crate) name: &'static str,
    /// As in `nothing was traced`.
    pub(crate) participle: &'static str,
    pub(crate) error_code: Option<u8>,
}

enum Verdict {
    Passed,
    Failed,
    /// With the reason.
    Unknown(&'static str),
}

impl Tool {
    /// Runs `command` with the layer nearest the program, and ends as the program did. But unless
    /// a signal ended it, a run that has failed gives the error code, and one with no verdict never 0.
    pub(crate) fn run(
        &self,
        prefix: &Prefix,
        mut command: Command,
        files: Vec<(Format, Option<PathBuf>)>,
    ) -> Result<ExitCode> {
        let (layer, mut mailbox) = (layer::find(prefix, self.name)?, Mailbox::open()?);
        self.equip(&mut command, &layer, &mailbox)?;
        let mut outputs = claim(&mut command, files, &mailbox)?;
        // SAFETY: the command has started no thread.
        let mut program = match unsafe { StandIn::start(&mut command, os::exec) } {
            Ok(program) => program,
            Err(error) => {
                text::remark(format_args!(
                    "cannot run {}: {error}",
                    command.get_program().display()
                ));
                return Ok(ExitCode::from(if error.kind() == ErrorKind::NotFound {
                    127
                } else {
                    126
                }));
            }
        };
        mailbox.listen();
        for output in &mut outputs {
            output.begin();
        }
        // The last reports go there, and a file may be named by its descriptor.
        program
            .leave_descriptors(&Vec::from_iter(outputs.iter().filter_map(|it| it.path.as_deref())));
        let status = program.wait()?;
        report_on_the_dead(layer, &mailbox);
        let code = match (self.verdict(&mailbox.close()), self.error_code) {
            (Verdict::Failed, Some(code)) if status.code().is_some() => code,
            (Verdict::Unknown(reason), Some(code)) if status.success() => {
                text::remark(format_args!(
                    "the exit status is {code}, since there is no verdict: {reason}"
                ));
                code
            }
            _ => clmux_os::end_as(status),
        };
        Ok(code.into())
    }

    fn equip(&self, command: &mut Command, layer: &Path, mailbox: &Mailbox) -> Result<()> {
        let folder = mailbox.folder().unwrap_or("".as_ref());
        command
            .env("OPENCL_LAYERS", layer::list_ending_with(layer)?)
            .env("CLMUX_SUPERVISOR", folder)
            .env(format!("CLMUX_SUPERVISOR_{}", self.name.to_uppercase()), folder)
            .env(mailbox::VARIABLE, mailbox.with_inherited());
        Ok(())
    }

    fn verdict(&self, mail: &Mail) -> Verdict {
        let own = |message| mail.count(message, |layer| layer == self.name);
        if own(Message::Started) == 0 && own(Message::Blind) == 0 {
            text::remark(format_args!(
                "nothing was {}: the program did not start OpenCL, or not on a loader that took the layer",
                self.participle
            ));
        }
        if mail.count(Message::Failed, |layer| layer == self.name || !TOOLS.contains(&layer)) > 0 {
            Verdict::Failed
        } else if own(Message::Blind) > 0 {
            Verdict::Unknown("the layer could not watch each process to its end")
        } else if own(Message::Started) == 0 {
            Verdict::Unknown("no process was seen")
        } else if own(Message::Opened) > own(Message::Closed) {
            Verdict::Unknown(
                "a process is still running, or has ended suddenly with no temporary folder",
            )
        } else {
            Verdict::Passed
        }
    }
}

/// Names each file in its variable of `command`. What an outer command has named there does not count.
fn claim(
    command: &mut Command,
    files: Vec<(Format, Option<PathBuf>)>,
    mailbox: &Mailbox,
) -> Result<Vec<Output>> {
    let mut outputs: Vec<Output> = Vec::new();
    for (format, pattern) in files {
        let variable = format.variable;
        let Some(pattern) = pattern else {
            command.env_remove(variable);
            continue;
        };
        let is_taken = outputs.iter().any(|other| other.is_named_by(&pattern));
        ensure!(!is_taken, "the text and {} cannot both go to {}", format.noun, pattern.display());
        let output = Output::claim(format, &pattern)?;
        command.env(variable, &output.pattern);
        if let Some(folder) = mailbox.folder() {
            output.mark_earlier_files(folder);
        }
        outputs.push(output);
    }
    Ok(outputs)
}

fn report_on_the_dead(ours: PathBuf, mailbox: &Mailbox) {
    if !mailbox.has_journals() {
        return;
    }
    for layer in layer::others_of_the_kit(&ours).into_iter().chain([ours]) {
        if let Err(error) = layer::post_mortem(&layer, &mailbox.address) {
            text::remark(format_args!("cannot report on processes that died: {error:#}"));
        }
    }
}
