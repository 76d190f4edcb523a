/* Holding each access against the object that its pointer was made from. */

/* Says whether it must not happen. */
CLMUX_INLINE bool clmux_stops(clmux_self self, size_t address, size_t bytes, size_t alignment,
                              clmux_range range, uint site, bool may_straddle) {
    size_t offset = address - range.start, mask = alignment - 1;
    bool is_outside = CLMUX_BOUNDS & ((range.size < bytes) | (offset > range.size - bytes));
    /* Where the object itself lies is not the kernel's doing. */
    bool is_misaligned = CLMUX_ALIGNMENT & ((address & mask) != 0)
        & (((address - range.origin) & mask) != 0);
    ulong power = (alignment > 1) + (alignment > 2) + (alignment > 4) + (alignment > 8)
        + (alignment > 16) + (alignment > 32) + (alignment > 64);
    ulong what = CLMUX_WHAT(site, bytes, range.tag) | power << 60 | (ulong)is_outside << 63;
    bool is_first = (is_outside | is_misaligned) & !self->has_failed;
    self->has_failed |= is_outside | is_misaligned;
    self->what = is_first ? what : self->what;
    self->offset = is_first ? offset : self->offset;

    /* Kernels use the part of such an access that lies inside, and are otherwise right. */
    bool straddles = may_straddle & ((bytes > alignment) | (bytes > 4))
        & (offset + (bytes - 1) < range.size + (bytes - 1));
    bool stops = (is_outside & !straddles) | (is_misaligned & (alignment > CLMUX_TAKEN));
    self->stopped += stops;
    return stops;
}

/* A search that has left its memory would have crashed, and must not go on for ever instead. */
#define CLMUX_GOES_ON (clmux->stopped < 65536)

/* For a pointer of unknown origin, the nearest of the kernel's buffers. */
CLMUX_INLINE clmux_range clmux_origin(clmux_self self, size_t address, size_t bytes, clmux_range range) {
#if CLMUX_BUFFERS
    size_t least = (range.tag != 0) | !self->is_alone ? 0 : ~(size_t)0;
#pragma unroll
    for (int index = 0; index < CLMUX_BUFFERS; index++) {
        clmux_range buffer = self->buffers[index];
        size_t end = buffer.start + buffer.size;
        size_t distance = address < buffer.start ? buffer.start - address
            : address + bytes > end ? address + bytes - end : 0;
        bool is_nearer = distance < least;
        least = is_nearer ? distance : least;
        range.start = is_nearer ? buffer.start : range.start;
        range.size = is_nearer ? buffer.size : range.size;
        range.origin = is_nearer ? buffer.origin : range.origin;
        range.tag = is_nearer ? buffer.tag : range.tag;
    }
#endif
    return range;
}

/* A stopped access goes to a sink, or to the object's start if it only reads or is too large. The
 * type of `rank` lets the last of these differ from the private one, and lose to it. */
#define CLMUX_SPACE(space, may_pass, rank, is_global, is_shared, sink, sink_size, zeros) \
    CLMUX_OVERLOADED size_t clmux_address(const volatile space void *p, rank unused) { \
        return (size_t)(CLMUX_WIDEST(space, may_pass))p; \
    } \
    CLMUX_OVERLOADED space void *clmux_bind(const volatile space void *p, clmux_range range, \
                                            __private clmux_range *to, rank unused) { \
        *to = range; \
        return (space void *)p; \
    } \
    CLMUX_OVERLOADED space void *clmux_reach(clmux_self self, const volatile space void *p, \
            size_t bytes, size_t alignment, clmux_range range, rank site, uint how) { \
        size_t address = clmux_address(p, 0); \
        bool is_read = (how & 7) == CLMUX_READ; \
        if (is_global) \
            range = clmux_origin(self, address, bytes, range); \
        bool stops = clmux_stops(self, address, bytes, alignment, range, site, is_read | is_global); \
        if (is_shared) \
            clmux_watch(self, address, bytes, range, site, how, stops); \
        space uchar *own = (space uchar *)p, *other = is_read ? zeros : sink; \
        if (bytes <= sink_size && (is_global || !is_read)) \
            return stops ? other : own; \
        size_t back = range.tag ? address - range.start : address & (alignment - 1); \
        return own - (stops ? back : 0); \
    }

CLMUX_SPACE(__global, CLMUX_GENERIC, int, 1, 0, self->log->sink, 4096, self->log->zeros)
CLMUX_SPACE(__local, CLMUX_GENERIC, int, 0, 1, self->local_sink, 128, own)
CLMUX_SPACE(__constant, 0, int, 0, 0, own, 0, own)
CLMUX_SPACE(__private, 1, int, 0, 0, self->private_sink, 128, own)
CLMUX_SPACE(, 0, long, 0, CLMUX_GENERIC, (uchar *)self->private_sink, 128, own)

#define CLMUX_VARIABLE(name, number) clmux_range_of(clmux_address(&name, 0), 0, sizeof name, \
    (uint)(sizeof name < 0xfffff ? sizeof name : 0xfffff) << 12 | number)

CLMUX_INLINE clmux_range clmux_parameter(size_t address, ulong before, ulong size, uint number) {
    return clmux_range_of(address, size == ~(ulong)0 ? address : before, size, number);
}

/* Each `like` is an expression of the right type, and is not evaluated. */
#define CLMUX_BIND(like, range, to, p) ((__typeof__(like))clmux_bind(p, range, to, 0))
#define CLMUX_BIND_NULL(like, range, to, p) (*to = range, (__typeof__(like))0)

#define CLMUX_AT(site, how, like, range, place) (*(__typeof__(&like))clmux_reach( \
    clmux, &place, sizeof like, __alignof__(__typeof__(like)), range, site, how))

/* For a member that may be packed, which a pointer to its own type would forget. */
#define CLMUX_AT_PACKED(site, how, like, range, place) (*({ \
    typedef __typeof__(like) __attribute__((aligned(1))) clmux_packed; \
    (clmux_packed *)clmux_reach(clmux, &place, sizeof like, 1, range, site, how); }))

/* For a function that reaches `count` elements of `size` bytes. */
#define CLMUX_ELEMENTS(site, how, count, size, alignment, like, range, p) \
    ((__typeof__(&*like))clmux_reach(clmux, p, (count) * (size), (alignment) * (size), range, site, how))

#define CLMUX_VLOAD(site, count, step, size, alignment, like, range, function, offset, p) \
    function((size_t)0, CLMUX_ELEMENTS(site, CLMUX_READ, count, size, alignment, like, range, \
        (p) + (size_t)(offset) * step))

#define CLMUX_VSTORE(site, count, step, size, alignment, like, range, function, data, offset, p) \
    function(data, (size_t)0, CLMUX_ELEMENTS(site, CLMUX_BLIND, count, size, alignment, like, range, \
        (p) + (size_t)(offset) * step))

/* A stopped copy goes to or from its object's start, and none is longer than either object. Intel's
 * compiler crashes if the count depends on an address. */
CLMUX_INLINE size_t clmux_fitting(size_t count, size_t step, size_t size, clmux_range range) {
    size_t room = range.size / size, most = step == 0 ? count : room == 0 ? 0 : (room - 1) / step + 1;
    return CLMUX_BOUNDS && most < count ? most : count;
}

#define CLMUX_COPY_END(p, site, range, step) ((__typeof__(p))((clmux_count != 0 && clmux_stops(clmux, \
    clmux_address(p, 0), ((clmux_count - 1) * step + 1) * sizeof *p, sizeof *p, range, site, true) \
    && range.tag) ? p - (ptrdiff_t)(clmux_address(p, 0) - range.start) / (ptrdiff_t)sizeof *p : p))

#define CLMUX_COPY_IF(to_site, to_range, to_step, from_site, from_range, from_step, to, from, count, step, copy) ({ \
    __typeof__(&*(to)) clmux_to = (to); \
    __typeof__(&*(from)) clmux_from = (from); \
    size_t clmux_count = (count), clmux_step = (step); \
    clmux_to = CLMUX_COPY_END(clmux_to, to_site, to_range, to_step); \
    clmux_from = CLMUX_COPY_END(clmux_from, from_site, from_range, from_step); \
    clmux_count = clmux_fitting(clmux_count, to_step, sizeof *clmux_to, to_range); \
    clmux_count = clmux_fitting(clmux_count, from_step, sizeof *clmux_to, from_range); \
    copy; })

#define CLMUX_COPY(to_site, to_range, from_site, from_range, function, to, from, count, event) \
    CLMUX_COPY_IF(to_site, to_range, 1, from_site, from_range, 1, to, from, count, 1, \
                  function(clmux_to, clmux_from, clmux_count, event))

#define CLMUX_GATHER(to_site, to_range, from_site, from_range, function, to, from, count, step, event) \
    CLMUX_COPY_IF(to_site, to_range, 1, from_site, from_range, clmux_step, to, from, count, step, \
                  function(clmux_to, clmux_from, clmux_count, clmux_step, event))

#define CLMUX_SCATTER(to_site, to_range, from_site, from_range, function, to, from, count, step, event) \
    CLMUX_COPY_IF(to_site, to_range, clmux_step, from_site, from_range, 1, to, from, count, step, \
                  function(clmux_to, clmux_from, clmux_count, clmux_step, event))

/* It goes by the bits, since fast-math options drop a test for NaN. */
CLMUX_INLINE void clmux_stored(clmux_self self, ulong bits, uint bytes, uint site) {
    ulong infinity = bytes == 2 ? 0x7c00 : bytes == 4 ? 0x7f800000 : 0x7ff0000000000000;
    bits &= ((ulong)1 << (8 * bytes - 1)) - 1;
    bool is_first = (bits >= infinity) & (self->nan == 0);
    self->nan = is_first ? CLMUX_WHAT(site, 0, bits > infinity) : self->nan;
}

#define CLMUX_FINITE(site, type, integer, lanes, value) ({ \
    union { type whole; integer bits[lanes]; } clmux_number; \
    clmux_number.whole = value; \
    for (int clmux_lane = 0; clmux_lane < lanes; clmux_lane++) \
        clmux_stored(clmux, clmux_number.bits[clmux_lane], sizeof(integer), site); \
    clmux_number.whole; })
