//! The commands that this process runs under, as its variables had them when they were first read.

#![forbid(unsafe_code)]

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use clmux_os::mailbox::{self, Mark, Message};

use super::settings;

static LAYER_NAME: OnceLock<&str> = OnceLock::new();
static MAILBOXES: OnceLock<Vec<PathBuf>> = OnceLock::new();

pub(crate) fn set_layer_name(name: &'static str) {
    LAYER_NAME.get_or_init(|| name);
}

pub(super) fn layer_name() -> &'static str {
    LAYER_NAME.get().unwrap_or(&"layer")
}

/// The last word of the layer's name.
pub(super) fn short_name() -> &'static str {
    layer_name().rsplit(' ').next().unwrap_or_default()
}

/// The private folder of the nearest command that runs this layer, or else of the nearest.
pub(super) fn folder() -> Option<&'static Path> {
    static FOLDER: OnceLock<Option<PathBuf>> = OnceLock::new();
    let own = || settings::path(&format!("CLMUX_SUPERVISOR_{}", short_name().to_uppercase()));
    FOLDER.get_or_init(|| own().or_else(|| settings::path("CLMUX_SUPERVISOR"))).as_deref()
}

/// For a command's own process, whose variables lack its mailbox.
pub(super) fn add_mailbox(address: &Path) {
    MAILBOXES.get_or_init(|| [mailbox::inherited(), vec![address.into()]].concat());
}

/// Tells each of them.
pub(crate) fn tell(message: Message) {
    /// A failure could not be sent, as when the program has used up its descriptors.
    static IS_FAILURE_OWED: AtomicBool = AtomicBool::new(false);
    let send = |message| {
        let mailboxes = MAILBOXES.get_or_init(mailbox::inherited).iter();
        mailboxes.filter(|it| mailbox::send(it, short_name(), message).is_err()).count() == 0
    };
    if message == Message::Failed || IS_FAILURE_OWED.load(Relaxed) {
        IS_FAILURE_OWED.store(!send(Message::Failed), Relaxed);
    }
    if message != Message::Failed {
        send(message);
    }
}

/// Says whether each of them has got it, and there is one.
pub(super) fn send_letter(text: &str) -> bool {
    let mailboxes = MAILBOXES.get_or_init(mailbox::inherited);
    let sent = mailboxes.iter().filter(|it| mailbox::send_letter(it, short_name(), text).is_ok());
    sent.count() == mailboxes.len().max(1)
}

/// Whether the command has marked this output as an earlier run's. Only one caller is told so.
pub(super) fn take_stale_mark(output: &Path) -> bool {
    folder().is_some_and(|folder| fs::remove_file(Mark::Stale.of(output, folder)).is_ok())
}

pub(super) fn is_foreign(output: &Path) -> bool {
    folder().is_some_and(|folder| Mark::Foreign.of(output, folder).exists())
}
