/* What a work-item keeps, and how it reports. `log.rs` of the protocol reads what this writes. */

#if __OPENCL_C_VERSION__ >= 120
#define CLMUX_STATIC static
#else
#define CLMUX_STATIC
#endif
#define CLMUX_INLINE CLMUX_STATIC __attribute__((always_inline))
#define CLMUX_OVERLOADED CLMUX_INLINE __attribute__((overloadable))
#define CLMUX_APART CLMUX_STATIC __attribute__((noinline))

/* A pointer may pass from its space to the generic one, so addresses are compared there. No macro
 * says whether a driver has that space: NVIDIA's has it in any version of the language. */
#define CLMUX_WIDEST(space, may_pass) __typeof__(__builtin_choose_expr( \
    may_pass && !__builtin_types_compatible_p(int *, __private int *), \
    (const volatile char *)0, (const volatile space char *)0))

/* The object that a pointer was made from. */
typedef struct {
    size_t start, size;
    size_t origin; /* what alignment is counted from */
    uint tag;      /* its size and its number, or 0 if it is not known */
    uint shadow;   /* 1 + its place among the group's local memory, or 0 */
} clmux_range;

typedef struct {
    ulong records[64][8];
    uint count;
    uint launch[64], lowest[64];
    uint unused[895];
    uchar sink[4096], zeros[4096];
} clmux_log;

/* Only the first mistake of each kind is kept, and with no branch: one would change which
 * operations the compiler fuses, and so the results. */
typedef struct {
    __global clmux_log *log;
    ulong serial;
    bool has_failed;
    ulong what, nan;
    size_t offset;
    uint stopped;
    __private uchar *private_sink;
    __local uchar *local_sink;
#if CLMUX_BUFFERS
    bool is_alone;
    clmux_range buffers[CLMUX_BUFFERS];
#endif
    /* The rest serves the form of a kernel that watches groups. */
    bool watches;
    __global uint *group;
    uint item, barriers, capacity, used;
    uint spot, spot_tag, spot_offset;
    ulong race, rival;
    uint race_offset;
} clmux_state;

typedef __private clmux_state *clmux_self;

#define CLMUX_WHAT(site, bytes, tag) \
    ((ulong)(site) << 32 | (ulong)((bytes) < 4095 ? (bytes) : 4095) << 48 | (tag))

/* Of the work-items that fail at one site in one launch, each that is the lowest so far is logged. */
CLMUX_APART void clmux_log_fault(__global clmux_log *log, ulong serial, ulong what, ulong offset,
                                 ulong more, ulong x, ulong y, ulong z, uint item) {
    uint slot = ((uint)(what >> 32) + 5 * (uint)(more >> 60) + 23 * (uint)serial) % 64;
    volatile __global uint *launch = &log->launch[slot], *lowest = &log->lowest[slot];
    if (*launch != (uint)serial && atomic_xchg(launch, (uint)serial) != (uint)serial)
        atomic_xchg(lowest, item);
    else if (*lowest <= item || atomic_min(lowest, item) <= item)
        return;
    __global ulong *record = log->records[atomic_inc(&log->count) % 64];
    record[0] = serial, record[1] = what, record[2] = offset, record[3] = more;
    record[4] = x, record[5] = y, record[6] = z;
    record[7] = ~(serial ^ what ^ offset ^ more ^ x ^ y ^ z);
}

CLMUX_INLINE void clmux_report(clmux_self self, ulong what, ulong offset, ulong kind, ulong more) {
    size_t x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
    uint item = (uint)((z * get_global_size(1) + y) * get_global_size(0) + x);
    clmux_log_fault(self->log, self->serial, what, offset, kind << 60 | more, x, y, z, item);
}

CLMUX_INLINE clmux_range clmux_range_of(size_t origin, size_t before, size_t size, uint tag) {
    clmux_range range;
    range.start = origin - before, range.size = size, range.origin = origin;
    range.tag = tag, range.shadow = 0;
    return range;
}

#define CLMUX_UNKNOWN clmux_range_of(0, 0, ~(size_t)0, 0)
