//! The buffers of a checked kernel. The rewriter's `prelude/` is the other side of this.

/// The whole log, which begins as zeros.
pub const SIZE: usize = 4 * 4096;
/// The latest records lie at its start, and are all that the host reads.
pub const RECORDS: usize = 64;
pub const RECORD_SIZE: usize = 64;

/// Objects with lower numbers are the kernel's parameters.
pub const FIRST_VARIABLE: u32 = 256;
/// All further variables share this number.
pub const LAST_VARIABLE: u32 = 4095;
pub const MOST_SITES: usize = 65_535;

/// The first, the middle and the last.
pub const WATCHED_GROUPS: usize = 3;
pub const MOST_BARRIERS: usize = 511;

/// For a kernel with so many bytes of local memory.
pub fn shadow_size(local_memory: usize) -> usize {
    WATCHED_GROUPS * (8 * (MOST_BARRIERS + 1) + 16 * local_memory)
}

/// The memory that a pointer leads into.
#[derive(Clone, Copy, PartialEq)]
pub struct Extent {
    /// How far into it the pointer leads.
    pub before: u64,
    pub size: u64,
}

/// The hidden argument that describes a launch. `is_alone` says that the kernel can reach no other
/// memory than that of `extents`.
pub fn launch_words(
    serial: u64,
    local_memory: usize,
    is_alone: bool,
    extents: impl Iterator<Item = Option<Extent>>,
) -> Vec<u64> {
    let words = extents.flat_map(|it| it.map_or([0, u64::MAX], |it| [it.before, it.size]));
    [serial, local_memory as u64, is_alone.into()].into_iter().chain(words).collect()
}

/// A mistake of one work-item.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Record {
    /// That of the launch.
    pub serial: u64,
    pub site: u32,
    /// The global ID.
    pub item: [u64; 3],
    pub fault: Fault,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    Outside(Access),
    Misaligned {
        access: Access,
        alignment: u64,
    },
    Race {
        access: Access,
        /// 0 if it is not known.
        other_site: u32,
        /// The linear local ID, unless there are several.
        other_item: Option<u32>,
        own_item: u32,
    },
    Barrier,
    NotFinite {
        is_nan: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Access {
    /// 0 if the pointer's origin is not known.
    pub object: u32,
    /// That of a declared variable, unless it is very large.
    pub object_size: Option<u64>,
    pub offset: i64,
    /// `None` for very many.
    pub bytes: Option<u64>,
}

impl Record {
    /// `None` for an empty place, and for one that was being written as it was read.
    pub fn read(bytes: &[u8; RECORD_SIZE]) -> Option<Self> {
        let words = bytes.as_chunks().0;
        let [serial, what, offset, more, x, y, z, seal] =
            std::array::from_fn(|index| u64::from_ne_bytes(words[index]));
        if seal != !(serial ^ what ^ offset ^ more ^ x ^ y ^ z) {
            return None;
        }
        let field = |word: u64, first: u32, bits: u32| (word >> first & ((1 << bits) - 1)) as u32;
        let unless_full = |first, bits| {
            Some(u64::from(field(what, first, bits)))
                .filter(|size| (1..(1 << bits) - 1).contains(size))
        };
        let access = Access {
            object: field(what, 0, 12),
            object_size: unless_full(12, 20),
            offset: offset as i64,
            bytes: unless_full(48, 12),
        };
        let fault = match more >> 60 {
            0 if what >> 63 == 1 => Fault::Outside(access),
            0 => Fault::Misaligned { access, alignment: 1 << field(what, 60, 3) },
            1 => Fault::Race {
                access,
                other_site: field(more, 16, 16),
                other_item: (field(more, 13, 1) == 0).then_some(field(more, 0, 13)),
                own_item: field(more, 32, 13),
            },
            2 => Fault::Barrier,
            3 => Fault::NotFinite { is_nan: what & 1 == 1 },
            _ => return None,
        };
        Some(Self { serial, site: field(what, 32, 16), item: [x, y, z], fault })
    }
}
