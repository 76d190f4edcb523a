//! The rules, and sets of them.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    /// The mistake is certain.
    Error,
    /// The program may be right.
    Warning,
}

impl Severity {
    pub fn name(self) -> &'static str {
        match self {
            Self::Error => "error",
            Self::Warning => "warning",
        }
    }
}

macro_rules! rules {
    ($($rule:ident $name:literal $severity:ident $summary:literal)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Rule { $(#[doc = $summary] $rule),* }

        const RULES: &[(Rule, &str, Severity, &str)] = &[$((Rule::$rule, $name, Severity::$severity, $summary)),*];
    };
}

rules! {
    UseAfterRelease "use-after-release" Error "An object is used after its last release."
    DoubleRelease "double-release" Error "An object is released or freed once too often."
    WrongKind "wrong-kind" Error "A handle stands for another kind of object than the call takes."
    InvalidHandle "invalid-handle" Error "A handle is NULL, or stands for no object."
    NullRelease "null-release" Warning "NULL is released, which fails and does no harm."
    HandleForAddress "handle-for-address" Error "A handle is passed in place of its address."

    BadPointer "bad-pointer" Error "A pointer is NULL or cannot be read, or a list and its count disagree."
    InvalidValue "invalid-value" Error "A count is zero, or a constant is not one that the call takes."
    InvalidFlags "invalid-flags" Error "Flags exclude each other, or do not belong to the call."
    InvalidProperty "invalid-property" Error "A property is given twice, or has a wrong value."
    ContextMismatch "context-mismatch" Error "Objects of two contexts meet in one call."
    DeviceMismatch "device-mismatch" Error "A device is not one of the context's, or devices of two platforms meet."
    Partition "partition" Error "A device is to be split in a way that cannot be."
    Unsupported "unsupported" Warning "The device lacks a feature or an image format."

    BufferSize "buffer-size" Error "An allocation is empty, or larger than the device allows."
    HostPointer "host-pointer" Error "`host_ptr` does not go with the flags."
    SubBuffer "sub-buffer" Error "A sub-buffer is empty, lies outside its buffer, or is made from another."
    SubBufferAlignment "sub-buffer-alignment" Error "A sub-buffer's origin is not aligned as the device requires."
    ImageFormat "image-format" Error "An image format does not exist, or differs from the other image's."
    ImageSize "image-size" Error "An image is empty, too large for the device, or larger than its buffer."
    ImageSource "image-source" Error "An image cannot be made from that buffer or that image."
    Pitch "pitch" Error "A row or slice pitch is too small, or is not the multiple that it must be."
    OutOfBounds "out-of-bounds" Error "A transfer, a fill or a map reaches outside its memory."
    HostAccess "host-access" Error "A `CL_MEM_HOST_…` flag forbids the transfer or the map."
    CopyOverlap "copy-overlap" Error "A copy's source and destination overlap."
    FillPattern "fill-pattern" Error "A fill's pattern has a wrong size, or does not divide its offset or size."
    MapOverlap "map-overlap" Error "A region is mapped for writing while a part of it already is."
    NotMapped "not-mapped" Error "An unmap names a pointer that is not mapped."
    SvmPointer "svm-pointer" Error "A pointer is not the shared virtual memory that the call takes."
    FreedInUse "freed-in-use" Error "Shared virtual memory is freed while a command or a buffer still has it."

    BuildFailed "build-failed" Error "A program does not compile or link."
    BuildOptions "build-options" Error "The compiler or the linker refuses its options."
    InvalidBinary "invalid-binary" Warning "The driver refuses a binary, as it may a stale one from a cache."
    NotBuilt "not-built" Error "A program is used without a successful build."
    ProgramInUse "program-in-use" Error "A program is built while it has kernels, or while it is being built."
    KernelName "kernel-name" Error "The program has no kernel of that name."
    ArgumentIndex "argument-index" Error "The kernel has no argument with that index."
    ArgumentSize "argument-size" Error "A kernel argument is given with the wrong size."
    ArgumentValue "argument-value" Error "A kernel argument's value does not suit its declaration."
    ArgumentUnset "argument-unset" Error "A kernel is launched with an argument that was never set."
    ImageTwice "image-twice" Error "A launch has one image both for reading and for writing."
    GlobalSize "global-size" Error "A launch has wrong dimensions, or a global size or offset that cannot be."
    WorkGroupSize "work-group-size" Error "A local size is too large, does not divide the global size, or is not the required one."
    LocalMemory "local-memory" Error "A launch needs more local memory than the device has."
    KernelLimit "kernel-limit" Warning "A launch passes a limit that the driver states and does not enforce."
    CommandBuffer "command-buffer" Error "A command buffer is in the wrong state, or is given a wrong queue or sync point."

    UserEvent "user-event" Error "A status is set twice, is not a final one, or is set on a command's event."
    EventFailed "event-failed" Warning "A call fails because a command that it waits for did."
    KernelFault "kernel-fault" Warning "A call fails as it does after a kernel's fault, and launches have not been seen to end."
    Profiling "profiling" Error "An event is asked for times that it does not have."
    QuerySize "query-size" Error "The room for an answer is too small."
    QueryUnknown "query-unknown" Warning "The driver does not know a query."
    CallRefused "call-refused" Warning "The driver calls an argument invalid, and no other rule says why."
    CallFailed "call-failed" Warning "A call fails in another way, and no other rule says why."

    KernelOutOfBounds "kernel-out-of-bounds" Error "A kernel reads or writes outside the object that its pointer came from."
    KernelMisaligned "kernel-misaligned" Error "A kernel reads or writes at an address that is not aligned for the type."
    KernelRace "kernel-race" Error "Two work-items use the same local memory with no barrier between, and one writes."
    KernelBarrier "kernel-barrier" Error "Only some work-items of a group reach a barrier."
    KernelUnsetVariable "kernel-unset-variable" Warning "A kernel uses a variable before it is set."
    KernelUnsetSum "kernel-unset-sum" Warning "A kernel adds to a buffer that nothing has written."
    KernelNanTest "kernel-nan-test" Warning "A kernel tests for NaN or infinity under an option that may drop the test."
    KernelNan "kernel-nan" Warning "With `--nan`: a kernel stores a NaN or an infinity."

    BufferOverflow "buffer-overflow" Error "A kernel writes past an end of a buffer."
    UninitializedRead "uninitialized-read" Warning "Memory is read though nothing has written to it."
    DataRace "data-race" Error "Two transfers touch the same bytes in no order, and one writes."
    PossibleRace "possible-race" Warning "The same, where one is a kernel, which may leave those bytes alone."
    UnflushedQueue "unflushed-queue" Warning "A wait depends on a command of another queue, which has not been flushed."
    HostMemoryChanged "host-memory-changed" Error "Host memory changes while a non-blocking write may still read it."
    MappedMemory "mapped-memory" Error "A transfer uses a buffer or an image that is mapped for writing, or writes one that is mapped."
    MappedForReading "mapped-for-reading" Warning "A kernel may write memory that is mapped for reading, or a transfer writes such shared memory."
    MappedForWriting "mapped-for-writing" Warning "A kernel may use memory that is mapped for writing, or a transfer uses such shared memory."
}

impl Rule {
    pub fn all() -> impl Iterator<Item = Self> {
        RULES.iter().map(|rule| rule.0)
    }

    pub fn name(self) -> &'static str {
        RULES[self as usize].1
    }

    pub fn severity(self) -> Severity {
        RULES[self as usize].2
    }

    pub fn summary(self) -> &'static str {
        RULES[self as usize].3
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RuleSet(u128);

const _: () = assert!(RULES.len() <= u128::BITS as usize);

impl RuleSet {
    /// Reads names that commas or spaces separate, in any letter case.
    pub fn parse(list: &str) -> Result<Self, String> {
        let names = list.split(|it: char| it == ',' || it.is_whitespace());
        names.filter(|name| !name.is_empty()).try_fold(Self(0), |set, name| {
            let rule = Rule::all().find(|rule| rule.name().eq_ignore_ascii_case(name));
            let rule = rule.ok_or_else(|| {
                format!("there is no rule {name:?}; `clmux check --rules` lists them")
            })?;
            Ok(Self(set.0 | 1 << rule as u32))
        })
    }

    pub fn contains(self, rule: Rule) -> bool {
        self.0 >> rule as u32 & 1 != 0
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn case_spaces_and_empty_items_change_nothing(
            items in prop::collection::vec((0..RULES.len(), any::<bool>(), "[ ,\t\r\n]{1,3}"), 0..6)
        ) {
            let typed = |(index, is_upper, gap): &(usize, bool, String)| {
                let name = RULES[*index].1;
                format!("{gap}{}", if *is_upper { name.to_uppercase() } else { name.into() })
            };
            let set = RuleSet::parse(&items.iter().map(typed).collect::<String>()).unwrap();
            for rule in Rule::all() {
                prop_assert_eq!(set.contains(rule), items.iter().any(|item| item.0 == rule as usize));
            }
        }

        #[test]
        fn another_word_is_named_in_the_refusal(word in "x[^,\\s]{0,8}") {
            let quoted = format!("{word:?}");
            let refusal = RuleSet::parse(&format!("pitch,{word}")).unwrap_err();
            prop_assert!(refusal.contains(&quoted));
        }
    }
}
