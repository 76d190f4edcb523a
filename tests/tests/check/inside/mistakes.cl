/* Each kernel is right while `bad` is 0. A comment names the kernel, and its one finding when `bad` is 1.
 * These are for CPUs: a barrier that only some reach may hang a GPU. */
#define PARAMETERS global int *a, global float *f, global int *fresh, local int *l, int bad
#define ID get_global_id(0)
#define ME get_local_id(0)
#define SYNC barrier(CLK_LOCAL_MEM_FENCE)
#define AT(p, i) p[(i) + bad]
typedef struct { int key; float value; } Pair;
typedef struct { global int *data; int step; } View;
constant int table[4] = {2, 3, 5, 7};

kernel void past(PARAMETERS) {
    f[ID] = a[ID + bad]; // past kernel-out-of-bounds: reads 4 bytes just past the end of `a`, which has 256 bytes…work-item (63) of (64)
}
kernel void before(PARAMETERS) {
    *(a + ID - bad) = 1; // before kernel-out-of-bounds: writes 4 bytes just before the start of `a`…work-item (0)
}
kernel void wild(PARAMETERS) {
    a[ID + bad * 0x10000000000] += 2; // wild kernel-out-of-bounds: updates 4 bytes at 4398046510848 bytes past the end of `a`
}
kernel void member(PARAMETERS) {
    global Pair *pair = (global Pair *)f + ID / 2 + bad;
    a[ID] = pair->value; // member kernel-out-of-bounds: reads 4 bytes at 4 bytes past the end of `f`
}
kernel void component(PARAMETERS) {
    global float4 *vector = (global float4 *)f + ID / 4 + bad;
    if (ID % 4 == 0) vector->x = 1; // component kernel-out-of-bounds: writes 16 bytes just past the end of `f`
}
kernel void macro(PARAMETERS) {
    f[ID] = AT(a, ID); // macro kernel-out-of-bounds: as f[get_global_id(0)] = a[(get_global_id(0)) + bad];
}
global int *row(global int *start, int index) { return start + 16 * index; }
int first(const global int *p) {
    return p[0]; // helper kernel-out-of-bounds: just past the end of `a`…work-item (48)
}
kernel void helper(PARAMETERS) { f[ID] = first(row(a, get_group_id(0) + bad)); }
kernel void chosen(PARAMETERS) {
    global int *p = ID < 32 ? a : (global int *)f;
    fresh[ID] = p[ID + bad]; // chosen kernel-out-of-bounds: just past the end of `f`
}
kernel void in_struct(PARAMETERS) {
    View view = {a, bad};
    f[ID] = view.data[ID + view.step]; // in_struct kernel-out-of-bounds: just past the end of `a`
}
kernel void load(PARAMETERS) {
    a[ID] = vload4(ID / 4, f + bad).x; // load kernel-out-of-bounds: reads 16 bytes at offset 244, across the end of `f`
}
kernel void store(PARAMETERS) {
    if (ID < 21) vstore3((int3)(1), ID + bad, a); // store kernel-out-of-bounds: writes 12 bytes at offset 252, across the end
}
kernel void atomic(PARAMETERS) {
    atomic_inc(&a[ID / 2 + 32 + bad]); // atomic kernel-out-of-bounds: updates 4 bytes just past the end of `a`
}
kernel void copy(PARAMETERS) {
    event_t event = async_work_group_copy(l, a + 48 + bad, 16 + bad, 0); // copy kernel-out-of-bounds: writes 68 bytes at offset 0, across the end of `l`, which has 64
    wait_group_events(1, &event);
    f[ID] = l[ME];
}
kernel void gather(PARAMETERS) {
    event_t event = async_work_group_strided_copy(l, a, 16, 4 + bad, 0); // gather kernel-out-of-bounds: reads 304 bytes at offset 0, across the end of `a`
    wait_group_events(1, &event);
    f[ID] = l[ME];
}
kernel void in_constant(PARAMETERS) {
    a[ID] = table[ID % 4 + bad]; // in_constant kernel-out-of-bounds: just past the end of `table`, which has 16 bytes
}
kernel void in_private(PARAMETERS) {
    int own[4] = {1, 2, 3, 4};
    own[ID % 4 + bad] = 9; // in_private kernel-out-of-bounds: writes 4 bytes just past the end of `own`, which has 16 bytes
    a[ID] = own[a[ID] % 4];
}
kernel void in_local(PARAMETERS) {
    local int tile[4][4];
    tile[ME / 4][ME % 4] = ID;
    SYNC;
    a[ID] = tile[ME / 4 + bad][0]; // in_local kernel-out-of-bounds: just past the end of `tile`, which has 64 bytes
}
kernel void search(PARAMETERS) {
    int i = 0;
    while (a[i] != 7 + bad) i++; // search kernel-out-of-bounds: just past the end of `a`
    f[ID] = i;
}
kernel void askew(PARAMETERS) {
    f[ID] = (*(global int4 *)(a + 4 + bad)).y; // askew kernel-misaligned: reads 16 bytes at offset 20 of `a`, but that type needs an alignment of 16
}
kernel void no_barrier(PARAMETERS) {
    l[ME] = ID;
    if (!bad) SYNC;
    a[ID] = l[(ME + 1) % 16]; // no_barrier kernel-race: of `l`, which another work-item…l[ME] = ID;
}
kernel void two_values(PARAMETERS) {
    local float flag;
    flag = bad ? ME : 1; // two_values kernel-race: writes 4 bytes at offset 0 of `flag`, which another work-item writes
    SYNC;
    f[ID] = flag;
}
kernel void unzeroed(PARAMETERS) {
    l[ME] = 0;
    if (!bad) SYNC;
    atomic_add(&l[a[ID]], 1); // unzeroed kernel-race: of `l`
    SYNC;
    f[ID] = l[ME];
}
kernel void some_wait(PARAMETERS) {
    if (ME < 16 - 4 * bad) {
        barrier(CLK_LOCAL_MEM_FENCE); // some_wait kernel-barrier: only some work-items of a group reach
    }
    a[ID] = 1;
}
kernel void some_leave(PARAMETERS) {
    if (ID >= 64 - 3 * bad) return;
    barrier(CLK_LOCAL_MEM_FENCE); // some_leave kernel-barrier: in the group of work-item (
    a[ID] = 1;
}
kernel void some_go_on(PARAMETERS) {
    for (int i = ME; i < 32 + bad; i += 16) {
        barrier(CLK_LOCAL_MEM_FENCE); // some_go_on kernel-barrier: only some work-items
        a[ID] += i;
    }
}
