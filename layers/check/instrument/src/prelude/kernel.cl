/* A kernel's beginning and its end. */

CLMUX_INLINE void clmux_enter(clmux_self self, __global clmux_log *log, ulong serial, bool is_alone,
                              __private uchar *private_sink, __local uchar *local_sink) {
    self->log = log, self->serial = serial;
    self->what = self->nan = self->race = self->rival = 0;
    self->has_failed = false, self->offset = 0, self->stopped = 0;
    self->private_sink = private_sink, self->local_sink = local_sink;
#if CLMUX_BUFFERS
    self->is_alone = is_alone;
#pragma unroll
    for (int index = 0; index < CLMUX_BUFFERS; index++)
        self->buffers[index] = clmux_range_of(0, 0, 0, 0);
#endif
    self->watches = false, self->group = 0;
    self->item = self->barriers = self->capacity = self->used = 0;
    self->spot = self->spot_tag = self->spot_offset = self->race_offset = 0;
}

CLMUX_INLINE void clmux_leave(clmux_self self) {
    if (self->has_failed)
        clmux_report(self, self->what, (long)(ptrdiff_t)self->offset, 0, 0);
    if (self->nan)
        clmux_report(self, self->nan, 0, 3, 0);
    if (!self->watches)
        return;
    if (self->race)
        clmux_report(self, self->race, self->race_offset, 1, (ulong)self->item << 32 | self->rival);
    ulong barrier = clmux_leave_group(self->group, clmux_group_size(), self->item);
    if (barrier)
        clmux_report(self, barrier << 32, 0, 2, 0);
}

#define CLMUX_ENTER(local_sink) \
    __private clmux_state clmux_own; \
    __private uchar clmux_private_sink[128] __attribute__((aligned(16))); \
    clmux_self clmux = &clmux_own; \
    clmux_enter(clmux, clmux_reports, clmux_launch.serial, clmux_launch.is_alone, clmux_private_sink, \
                local_sink);

#define CLMUX_PARAMETER(name, index) clmux_parameter(clmux_address(name, 0), \
    clmux_launch.extents[2 * index], clmux_launch.extents[2 * index + 1], index + 1)
