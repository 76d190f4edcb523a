//! What is particular to Windows, under Wine: `.ci/cross x86_64-pc-windows-gnu i686-pc-windows-gnu`.

#![cfg(wine)]

mod backend;
mod command;
mod elevation;
mod exports;
mod graphics;
mod images;
mod life_cycle;
mod loading;
mod probe;
mod registry;

use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use clmux_tests::target::spelt;
use clmux_tests::{Build, Run, Sandbox, driver, library, program, wine};

const VENDORS: &str = r"HKLM\SOFTWARE\Khronos\OpenCL\Vendors";

/// A sandbox, with a registry and a drive `C:` that are as new. There is one of each, so tests
/// take turns.
struct Windows {
    sandbox: Sandbox,
    _turn: MutexGuard<'static, ()>,
}

impl Windows {
    fn new() -> Self {
        static TURN: Mutex<()> = Mutex::new(());
        let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
        wine::reset();
        Self { sandbox: Sandbox::new(), _turn }
    }

    /// A fake driver's DLL, which nothing names yet.
    fn dll(&self, name: &str) -> PathBuf {
        self.put(format!("drivers/{name}.dll"), &driver(name))
    }

    /// Runs `program` on the Windows of `fake_system.c`.
    fn on_fake_system(&self, program: &Build) -> Run {
        self.put("app/cfgmgr32.dll", &library(include_str!("fake_system.c")));
        self.command(self.put("app/client.exe", program))
    }

    fn list_on_fake_system(&self) -> Run {
        self.on_fake_system(&program("int main(void) { print_platforms(); }"))
    }

    fn clmux(&self, arguments: &[&str]) -> Run {
        self.command(self.path("prefix/bin/clmux")).args(arguments)
    }

    fn set(&self, key: &str, name: impl AsRef<Path>, kind: &str, data: impl AsRef<Path>) {
        let (name, data) = (text(name), text(data));
        wine::reg(&["add", key, "/f", "/v", &name, "/t", &format!("REG_{kind}"), "/d", &data]);
    }
}

impl Deref for Windows {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.sandbox
    }
}

/// A path as Windows writes it.
fn text(path: impl AsRef<Path>) -> String {
    spelt(path.as_ref()).into_string().unwrap()
}

/// Waits for something that Wine's server does once a process has gone.
#[track_caller]
fn eventually(condition: impl Fn() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !condition() {
        assert!(Instant::now() < deadline, "it never came to pass");
        std::thread::sleep(Duration::from_millis(10));
    }
}
