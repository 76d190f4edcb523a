//! What a layer implements, and how it chooses its calls.

#![forbid(unsafe_code)]

use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;

use clmux_dispatch::types::cl_int;

use crate::call::Call;
use crate::driver::Driver;
use crate::driver::outcome::Outcome;
use crate::generated::functions::Function;
use crate::report::journal::Journal;
use crate::values::handle::Handle;

/// A layer. For one call its hooks run in the order `before`, `intercept`, `after`, each only if
/// [`Setup`] was told so. They run on any thread, and many at once.
///
/// A hook for which `start` calls no method of [`Setup`] is tried once with a made-up
/// `clUnloadCompiler`, and reported on stderr if the layer implements it. Where a hook is meant to
/// have no calls of its own, say so with an empty list: `setup.after([])`.
///
/// ```
/// # use clmux_kit::{Call, Function, Layer, Setup, Verdict, cl::CL_INVALID_OPERATION};
/// struct NoImages;
///
/// impl Layer for NoImages {
///     fn start(setup: &mut Setup) -> Result<Self, String> {
///         setup.before([Function::clCreateImage]);
///         Ok(Self)
///     }
///
///     fn before(&self, _: &Call) -> Verdict {
///         Verdict::Refuse(CL_INVALID_OPERATION)
///     }
/// }
/// ```
pub trait Layer: Sync + 'static {
    /// Reads the settings and chooses the calls. An error is shown on stderr, and the program runs
    /// without the layer.
    fn start(setup: &mut Setup) -> Result<Self, String>
    where
        Self: Sized;

    /// Makes the layer of a forked child, at its first call. `self` is the parent's, whose locks may
    /// be held for ever. The choice of calls stays the parent's.
    fn restart(&self, setup: &mut Setup) -> Result<Self, String>
    where
        Self: Sized,
    {
        Self::start(setup)
    }

    /// For the functions given to [`Setup::screen`]: whether a call whose first argument is
    /// `object` needs `before` or `intercept`. It is a shortcut that the kit may leave out, so
    /// those must still bear with any call. It must do no I/O and call no driver.
    fn concerns(&self, _function: Function, _object: Handle) -> bool {
        true
    }

    /// Sees a call before the driver does, and may refuse it.
    fn before(&self, call: &Call) -> Verdict {
        call.note_default_hook();
        Verdict::Forward
    }

    /// Takes the driver's place. It may forward the call, change it or answer it. A
    /// `pthread_cancel` waits until it has returned.
    fn intercept(&self, call: &Call) -> Outcome {
        call.note_default_hook();
        call.forward()
    }

    /// Sees how a call ended.
    fn after(&self, call: &Call, _outcome: &Outcome) {
        call.note_default_hook();
    }

    /// Runs at a normal exit, after the program's exit handlers and destructors. The drivers may
    /// be gone by then, so it must call none.
    fn finish(&self) {}

    /// Runs in the [`supervisor`](crate::supervisor), for each process that had a [`Journal`] and
    /// ended without `finish`. It says whether the run has failed.
    fn post_mortem(_journal: &'static Journal) -> bool
    where
        Self: Sized,
    {
        false
    }
}

/// What [`Layer::before`] decides.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// The call goes on.
    Forward,
    /// The call fails with this status, and never reaches `intercept` or the driver.
    Refuse(cl_int),
}

/// For each function, the bits of [`hook`].
pub(crate) static HOOKS: [AtomicU8; Function::COUNT] =
    [const { AtomicU8::new(0) }; Function::COUNT];

/// The hooks that a function's calls go to, as bits.
pub(crate) mod hook {
    pub(crate) const BEFORE: u8 = 1;
    pub(crate) const INTERCEPT: u8 = 2;
    pub(crate) const AFTER: u8 = 4;
    pub(crate) const AFTER_FAILURE: u8 = 8;
    pub(crate) const AFTER_CREATION: u8 = 16;
    pub(crate) const SCREEN: u8 = 32;
    pub(crate) const COUNT: u8 = 64;
    /// It leads to no hook, but keeps the function in the layer's table.
    pub(crate) const LATER: u8 = 128;
    /// Those that come before the driver's turn.
    pub(crate) const EARLY: u8 = BEFORE | INTERCEPT;
    /// Those that lead to `after`.
    pub(crate) const LATE: u8 = AFTER | AFTER_FAILURE | AFTER_CREATION;
}

/// A layer's choices. A function that no method here was given never enters the layer, and under
/// clmux it keeps the loader's fast path.
///
/// ```
/// # use clmux_kit::{Function, Setup};
/// # fn start(setup: &mut Setup) {
/// setup.intercept([Function::clBuildProgram]);
/// setup.after_failure(Function::all().filter(|function| function.is_command()));
/// # }
/// ```
pub struct Setup {
    driver: Driver,
    pub(crate) hooks: [u8; Function::COUNT],
    /// The hooks that were given a list, even an empty one.
    pub(crate) named: u8,
    pub(crate) times_calls: bool,
    pub(crate) counts_calls: bool,
    pub(crate) journal: Option<&'static Journal>,
}

impl Setup {
    pub(crate) fn new(driver: Driver) -> Self {
        Self {
            driver,
            hooks: [0; Function::COUNT],
            named: 0,
            times_calls: false,
            counts_calls: false,
            journal: None,
        }
    }

    /// The way to the driver, which the layer may keep.
    pub fn driver(&self) -> Driver {
        self.driver
    }

    /// Has these functions' calls go to [`Layer::before`].
    pub fn before(&mut self, functions: impl IntoIterator<Item = Function>) {
        self.add(functions, hook::BEFORE);
    }

    /// As [`Self::before`], but only from [`Later::begin`] on. Until then they cost far less.
    pub fn before_later(&mut self, functions: impl IntoIterator<Item = Function>) -> Later {
        let functions = Vec::from_iter(functions);
        self.before([]);
        self.add(functions.iter().copied(), hook::LATER);
        Later(functions)
    }

    /// Has these functions' calls go to [`Layer::intercept`].
    pub fn intercept(&mut self, functions: impl IntoIterator<Item = Function>) {
        self.add(functions, hook::INTERCEPT);
    }

    /// Has these functions' calls go to [`Layer::after`].
    pub fn after(&mut self, functions: impl IntoIterator<Item = Function>) {
        self.add(functions, hook::AFTER);
    }

    /// As [`Self::after`], for the calls that fail. The others cost far less.
    pub fn after_failure(&mut self, functions: impl IntoIterator<Item = Function>) {
        self.add(functions, hook::AFTER_FAILURE);
    }

    /// As [`Self::after`], for the calls that can give the program an object. A command that was
    /// asked for no event is not among them.
    pub fn after_creation(&mut self, functions: impl IntoIterator<Item = Function>) {
        self.add(functions.into_iter().filter(|it| it.can_create()), hook::AFTER_CREATION);
    }

    /// Has [`Layer::concerns`] asked first about these functions' calls.
    pub fn screen(&mut self, functions: impl IntoIterator<Item = Function>) {
        self.add(functions, hook::SCREEN);
    }

    /// Has the kit count and time every call, for [`Journal::call_counts`], which costs less than
    /// a hook would. It fills in [`Call::time`] for each call that went to `before` as well.
    pub fn count_calls(&mut self) {
        self.journal();
        self.counts_calls = true;
        self.add(Function::all(), hook::COUNT);
    }

    /// Fills in [`Call::time`] for the functions that were given to [`Self::after`].
    pub fn time_calls(&mut self) {
        self.times_calls = true;
    }

    /// This process's journal. Once it has one, the kit notes each hooked call in it for as long
    /// as that is in flight.
    pub fn journal(&mut self) -> &'static Journal {
        self.journal.get_or_insert_with(Journal::create)
    }

    fn add(&mut self, functions: impl IntoIterator<Item = Function>, hook: u8) {
        self.named |= hook;
        for function in functions {
            self.hooks[function as usize] |= hook;
        }
    }
}

/// The calls of [`Setup::before_later`].
pub struct Later(Vec<Function>);

impl Later {
    /// Has them go to [`Layer::before`] from now on. It is for a hook, and not for `start`.
    pub fn begin(&self) {
        for &function in &self.0 {
            HOOKS[function as usize].fetch_or(hook::BEFORE, Relaxed);
        }
    }
}
