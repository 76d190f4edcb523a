/* Kernels that are right, in ways that a rewriter could get wrong. */
#define PARAMETERS global int *a, global float *f, global int *fresh, local int *l, int bad
#define ID get_global_id(0)
#define ME get_local_id(0)
#define SYNC barrier(CLK_LOCAL_MEM_FENCE)
#define COUNT 4
#ifndef M_PI_F
#define M_PI_F 3.0f
#endif
typedef struct __attribute__((packed)) { char tag; int values[2]; float4 vector; } Packed;
typedef struct { int count, items[1]; } Open;
typedef global int *Pointer;

kernel void lines(PARAMETERS) {
    a[ID] = __LINE__;
#line 700
    a[ID] += __LINE__ << 12;
}
kernel void macros(PARAMETERS) {
#if __OPENCL_VERSION__ >= 300 && defined(__ENDIAN_LITTLE__)
    a[ID] = __OPENCL_VERSION__ + sizeof(__OPENCL_VERSION__);
#endif
#if true
    a[ID] += 7;
#endif
#ifdef cl_khr_fp64
    a[ID] += 1000;
#endif
#if UINT_MAX > 65535
    a[ID] += UINT_MAX + 2 == 1;
#endif
    f[ID] = M_PI_F * GIVEN;
}
int next(private int *counter) { return (*counter)++; }
kernel void once(PARAMETERS) {
    int counter = 0, own[8] = {next(&counter)}, *p = own;
    own[next(&counter)] += 5;
    *p++ += 2;
    vstore2((int2)(next(&counter)), 1, p++);
    own[7] = vload2(next(&counter), p - 2).x;
    a[ID] = counter + 10 * (p - own) + 100 * (own[0] + own[1] + own[3] + own[7]) + sizeof own[next(&counter)];
}
Pointer either(int which, Pointer one, Pointer other) {
    if (which > 1) return 0;
    return which ? one : other;
}
void move(Pointer *pointer, Pointer to) { *pointer = to; }
kernel void pointers(PARAMETERS) {
    Pointer p = 0, q = a - 1000, r = a;
    p = either(ID % 2, a, (Pointer)f);
    int sum = p[ID] + q[1000 + ID];
    p = a + ID;
    p = (Pointer)f + ID + (*p & 0);
    move(&r, (Pointer)f);
    sum += *p + r[ID] + ID[a] + *(Pointer)((size_t)(a + ID) & ~(size_t)3);
    a[ID] = sum;
}
kernel void layouts(PARAMETERS) {
    int square[2][2] = {{1, 2}, {3, 4}};
    global Packed *packed = (global Packed *)a + ID % 8;
    f[ID] = length(packed->vector) + packed->values[1] + ((global Open *)a)->items[ID % 60] + ((int *)square)[ID % 4];
}
kernel void fused(PARAMETERS) {
    float sum = f[ID];
#pragma unroll COUNT
    for (int k = 0; k < 16; k++) {
        float product = sum * 0.3f;
        sum = product + a[(ID + k) % 64] * 1.7f + as_float(as_int(sum)) * 0.01f;
    }
    f[ID] = sum;
}
kernel void one_value(PARAMETERS) {
    local int flag;
    local float3 triple;
    flag = 7, triple = (float3)(1);
    int seen = flag;
    SYNC;
    if (ME % 3 == 0) flag = 9;
    SYNC;
    a[ID] = seen + flag + triple.z;
}
kernel void neighbours(PARAMETERS) {
    local uchar bytes[16];
    bytes[ME] = ID, l[ME] = a[ID];
    l[ME] += bytes[ME];
    for (int step = 8; step; step /= 2) {
        SYNC;
        if (ME < step) l[ME] += l[ME + step];
    }
    SYNC;
    a[ID] = l[0] + bytes[15 - ME];
}
kernel void rounds(PARAMETERS) {
    int window[3] = {1, 2, 3}, oldest = 0, sum = 0;
    for (int k = 0; k < a[0]; k++) sum += a[k];
    l[ME] = sum;
    SYNC;
    for (int round = 0; round < a[get_group_id(0)]; round++) {
        if (ME > 0 && ID < 60) f[ID] += l[ME - 1];
        SYNC;
        l[ME] += a[(ID + round) % 64] - window[oldest];
        window[oldest] = round, oldest = oldest < 2 ? oldest + 1 : 0;
        SYNC;
    }
}
kernel void shares(PARAMETERS) {
    local int first, four[4] __attribute__((aligned(16)));
    if (ME == 0) first = a[ID];
    if (ME % 2) vstore2((int2){7, 7}, 0, four);
    else four[1] = 7;
    event_t event = async_work_group_copy(l, a + ID - ME, 16, 0);
    wait_group_events(1, &event);
    SYNC;
    f[ID] = first + four[1] + l[15 - ME];
}
void wait_if(int condition) {
    if (condition) SYNC;
}
kernel void whole_groups(PARAMETERS) {
    if (get_group_id(0) == 3) return;
    if (ME == 0) wait_if(0);
    wait_if(get_group_id(0));
    SYNC;
    a[ID] = 3;
}
kernel void fills_first(PARAMETERS) {
    fresh[ID] = 0;
    fresh[ID] += a[ID];
    f[ID] = fresh[ID];
}
kernel void calls_kernel(PARAMETERS) {
    fills_first(a, f, fresh, l, bad);
    a[ID]++;
}
