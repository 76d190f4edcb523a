//! What the checker says, once, of a check that it does not make.

macro_rules! notes {
    ($($note:ident $text:literal)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Note { $(#[doc = $text] $note),* }

        const TEXTS: &[&str] = &[$($text),*];
    };
}

notes! {
    NoArgumentNames "the driver cannot build a program with its arguments' names, so findings lack them"
    FromBinary "a program comes from a binary, so its kernels are checked less; if that is from a cache, turn the cache off"
    NotSynchronized "--sync does not wait for a launch that may be waiting for the host"
    NoDebugger "--break has no debugger to stop in; run `clmux check --break -- gdb --args PROGRAM`"
    NoClang "reads out of bounds, races and other mistakes inside kernels are missed; to find them, install clang"
    SeveralDevices "guard zones are off in a context that has queues on several devices"
    UnknownDriver "guard zones are off, since they are not known to be safe on this device"
    TooManyBuffers "4,096 buffers have guard zones, and further ones get none"
    ZonesRefused "the driver refuses guard zones, so some buffers have none"
    FillRefused "the driver refuses to fill a guard zone, so some launches are not checked"
    TooManyReadings "too many guard zones are waiting to be read, so some launches are not checked"
}

impl Note {
    /// What each one's line begins with.
    pub const PREFIX: &str = "note: ";

    pub fn text(self) -> &'static str {
        TEXTS[self as usize]
    }

    pub(crate) fn is_one(line: &str) -> bool {
        line.strip_prefix(Self::PREFIX).is_some_and(|text| TEXTS.contains(&text))
    }
}
