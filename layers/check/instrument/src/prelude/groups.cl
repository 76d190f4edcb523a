/* Races in local memory, and barriers, in the work-groups that are watched.
 *
 * A group's shadow has a count of the work-items that have ended, a count and a site for each
 * barrier, and four words for each byte: its writer, that one's site, its reader and that one's site.
 * A writer or a reader is the count of barriers before it, a flag for several, a local ID and a value. */

#define CLMUX_READ 0
#define CLMUX_WRITE 1  /* the value follows, by clmux_wrote */
#define CLMUX_UPDATE 2
#define CLMUX_BLIND 3  /* a write whose value cannot be compared */
#define CLMUX_ATOMIC 4
#define CLMUX_PART 8   /* added for a part of the bytes, which takes no part in races */

#define CLMUX_HEAD 1024
#define CLMUX_SEVERAL (1u << 21)
#define CLMUX_NO_VALUE (1u << 16) /* beside a writer's site */
#define CLMUX_IS_NOW(entry) ((entry) >> 22 == mine >> 22)
#define CLMUX_IS_OTHER(entry) (((entry) ^ mine) >> 8 != 0)
#define CLMUX_RIVAL(entry, at) \
    (1u << 15 | ((entry) >> 8 & 0x3fff) | (CLMUX_IS_NOW(at) ? (at) << 16 : 0))

/* Each of these gives the access that this one races with, or 0. */
CLMUX_APART uint clmux_note_read(volatile __global uint *cell, uint bytes, uint mine, uint at) {
    for (uint byte = 0; byte < bytes; byte += 4, cell += 16) {
        uint writer = cell[0], reader = cell[2];
        if (CLMUX_IS_NOW(writer)) {
            /* Several writers have stored one value, and this work-item may be among them. */
            if (!(writer & CLMUX_SEVERAL) && CLMUX_IS_OTHER(writer))
                return CLMUX_RIVAL(writer, cell[1]);
            continue;
        }
        if (!CLMUX_IS_NOW(reader)) {
            atomic_xchg(&cell[3], at);
            reader = atomic_cmpxchg(&cell[2], reader, mine);
        }
        if (CLMUX_IS_NOW(reader) && !(reader & CLMUX_SEVERAL) && CLMUX_IS_OTHER(reader))
            atomic_or(&cell[2], CLMUX_SEVERAL);
    }
    return 0;
}

CLMUX_APART uint clmux_note_write(volatile __global uint *cell, uint bytes, uint mine, uint at,
                                  ulong value, uint is_update) {
    uint rival = 0;
    for (uint byte = 0; byte < bytes; byte++, cell += 4, value >>= 8) {
        uint writer = cell[0], stored = mine | (uint)(value & 255);
        at |= byte < 8 ? 0 : CLMUX_NO_VALUE;
        if (!CLMUX_IS_NOW(writer)) {
            atomic_xchg(&cell[1], at);
            writer = atomic_cmpxchg(&cell[0], writer, stored);
        }
        if (!CLMUX_IS_NOW(writer)) {
            uint reader = cell[2];
            if (CLMUX_IS_NOW(reader) && CLMUX_IS_OTHER(reader))
                rival = CLMUX_RIVAL(reader, cell[3]);
        } else if (!CLMUX_IS_OTHER(writer)) {
            atomic_cmpxchg(&cell[0], writer, stored);
        } else if (is_update || (((writer ^ stored) & 255) && !((at | cell[1]) & CLMUX_NO_VALUE))) {
            rival = CLMUX_RIVAL(writer, cell[1]);
        } else {
            atomic_or(&cell[0], CLMUX_SEVERAL);
        }
    }
    return rival;
}

CLMUX_APART uint clmux_note(__global uint *group, uint spot, uint bytes, uint barriers, uint item,
                            uint site, uint how, ulong value) {
    if (!spot || barriers >= 1023)
        return 0;
    __global uint *cell = group + CLMUX_HEAD + 4 * (spot - 1);
    uint now = (barriers + 1) << 22;
    if (how == CLMUX_READ || how == CLMUX_ATOMIC)
        return clmux_note_read(cell, bytes, now | item << 8, now | site);
    uint at = now | site | (how == CLMUX_BLIND ? CLMUX_NO_VALUE : 0);
    return clmux_note_write(cell, bytes, now | item << 8, at, value, how == CLMUX_UPDATE);
}

/* For the bytes at `self->spot`. */
CLMUX_INLINE void clmux_touch(clmux_self self, uint bytes, uint site, uint how, ulong value) {
    uint rival = clmux_note(self->group, self->spot, bytes, self->barriers, self->item, site, how, value);
    bool is_first = (rival != 0) & (self->race == 0);
    self->race = is_first ? CLMUX_WHAT(site, bytes, self->spot_tag) : self->race;
    self->rival = is_first ? rival : self->rival;
    self->race_offset = is_first ? self->spot_offset : self->race_offset;
}

CLMUX_INLINE void clmux_watch(clmux_self self, size_t address, size_t bytes, clmux_range range,
                              uint site, uint how, bool is_stopped) {
    if (!CLMUX_RACES || (how & CLMUX_PART) || !self->watches)
        return;
    size_t offset = address - range.start, spot = range.shadow + offset;
    bool fits = !is_stopped & (range.shadow != 0) & (offset < range.size)
        & (spot + bytes <= self->capacity + 1);
    self->spot = fits ? (uint)spot : 0, self->spot_tag = range.tag, self->spot_offset = (uint)offset;
    if (how != CLMUX_WRITE)
        clmux_touch(self, bytes, site, how, 0);
}

/* The first eight bytes of the value are compared. */
CLMUX_INLINE void clmux_wrote(clmux_self self, __private const uchar *value, uint bytes, uint site) {
    if (!self->watches)
        return;
    ulong first = 0;
    for (uint byte = 0; byte < 8; byte++)
        first |= (ulong)value[byte % bytes] << 8 * byte;
    clmux_touch(self, bytes, site, CLMUX_WRITE, first);
}

#define CLMUX_STORE(site, like, assignment) ({ \
    __typeof__(((void)0, like)) clmux_value = assignment; \
    clmux_wrote(clmux, (__private const uchar *)&clmux_value, sizeof clmux_value, site); \
    clmux_value; })

CLMUX_INLINE clmux_range clmux_in_group(clmux_self self, clmux_range range) {
    range.shadow = self->used + 1;
    self->used += ((uint)range.size + 3) & ~3u;
    return range;
}

CLMUX_APART void clmux_count_arrival(__global uint *group, uint barrier, uint site, uint arrives) {
    if (group && arrives) {
        atomic_xchg(&group[2 * barrier + 3], site);
        atomic_inc(&group[2 * barrier + 2]);
    }
}

/* PoCL sends a whole group the way of its first work-item, so an arrival is also counted at a
 * condition that decides it. Its compiler would take that condition to be the same for all. */
CLMUX_INLINE bool clmux_arrives(clmux_self self, uint barrier, uint site, bool arrives) {
    if (self->watches) {
        volatile uint hidden = arrives;
        clmux_count_arrival(self->group, barrier, site, hidden);
    }
    return arrives;
}

/* Says whether this vote is the first to differ from the others. */
CLMUX_APART uint clmux_vote(__global uint *group, uint barrier, uint arrives) {
    return group && atomic_or(&group[2 * barrier + 3], arrives ? 1 : 2) == (arrives ? 2 : 1);
}

/* For a condition that each work-item meets once. It reports at once, since some drivers never let
 * the rest of such a group end. */
CLMUX_INLINE bool clmux_decides(clmux_self self, uint barrier, uint site, bool arrives) {
    if (self->watches) {
        volatile uint hidden = arrives;
        if (clmux_vote(self->group, barrier, hidden))
            clmux_report(self, (ulong)site << 32, 0, 2, 0);
    }
    return arrives;
}

CLMUX_INLINE uint clmux_group_size(void) {
    return (uint)(get_local_size(0) * get_local_size(1) * get_local_size(2));
}

CLMUX_INLINE void clmux_join_group(clmux_self self, __global uint *shadow, uint capacity, bool races) {
    size_t groups = get_num_groups(0) * get_num_groups(1) * get_num_groups(2);
    size_t group = (get_group_id(2) * get_num_groups(1) + get_group_id(1)) * get_num_groups(0)
        + get_group_id(0);
    uint place = group == 0 ? 0 : group == groups - 1 ? 1 : 2;
    bool is_watched = ((place < 2) | (group == groups / 2)) & (clmux_group_size() <= 8192);
    self->watches = true;
    self->group = is_watched ? shadow + place * (CLMUX_HEAD + 4 * capacity) : 0;
    self->capacity = is_watched & races ? capacity : 0;
    self->item = (uint)((get_local_id(2) * get_local_size(1) + get_local_id(1)) * get_local_size(0)
        + get_local_id(0));
}

/* For the last work-item to end, the site of a barrier that not all have reached. */
CLMUX_APART uint clmux_leave_group(__global uint *group, uint size, uint item) {
    if (!group)
        return 0;
    mem_fence(CLK_GLOBAL_MEM_FENCE);
    if ((CLMUX_ENDS_WITH_LAST ? item : atomic_inc(group)) != size - 1)
        return 0;
    for (uint barrier = 0; barrier < CLMUX_BARRIERS; barrier++) {
        if (atomic_add(&group[2 * barrier + 2], 0) % size)
            return atomic_add(&group[2 * barrier + 3], 0);
    }
    return 0;
}
