// The passes' intrinsics and lines of assembly, each beside its portable twin.

#if NVIDIA
// With reqd_work_group_size, NVIDIA's compiler ignores -cl-nv-maxrregcount.
#define KERNEL(group) kernel void
#else
#define KERNEL(group) kernel __attribute__((reqd_work_group_size(group, 1, 1))) void
#endif

// A parameter that is a small table, which all work-items read in step. NVIDIA's driver treats constant memory
// as global, whereas an instruction takes a parameter's fields as operands. Other drivers allow too few bytes.
// If the table's address gets into a struct within a struct, NVIDIA's compiler copies the table to the stack.
#if NVIDIA
#define UNIFORM const
#define UNIFORM_PARAMETER(type, name) const type name
#define UNIFORM_ADDRESS(name) (&name)
#define FETCH_UNIFORM(type, name)
#elif READS_AHEAD  // the table's reads would queue behind the next tile's, so the group keeps a copy
#define UNIFORM local const
#define UNIFORM_PARAMETER(type, name) constant type *name
#define UNIFORM_ADDRESS(name) (&name##_copy)
#define FETCH_UNIFORM(type, name) \
    local type name##_copy __attribute__((aligned(16))); \
    for (uint i = WORK_ITEM; i < sizeof(type) / 8; i += CARRY_GROUP) \
        ((local long *)&name##_copy)[i] = ((constant long *)name)[i]
#else
#define UNIFORM constant
#define UNIFORM_PARAMETER(type, name) constant type *name
#define UNIFORM_ADDRESS(name) name
#define FETCH_UNIFORM(type, name)
#endif

// A tile's loads come before its stores. OpenCL needs a global fence to promise that; the vendors' hardware does not.
FN void sync_group(void) {
#if LANES == 1
    barrier(NVIDIA || AMD ? CLK_LOCAL_MEM_FENCE : CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
#endif
}

// Orders local memory within each aligned set of 32 work-items.
FN void sync_warp(void) {
#if NVIDIA
    __asm__ volatile("bar.warp.sync 0xffffffff;" ::: "memory");
#elif AMD
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
    __builtin_amdgcn_wave_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
#else
    sync_group();
#endif
}

// Hides a value's origin, so that the compiler computes what depends on it again instead of spilling it.
#if NVIDIA
FN uint opaque(uint value) {
    // It must be hidden from the assembler too, which cannot know that some lane is active.
    __asm__ volatile("{.reg .u32 lanes; .reg .pred none; activemask.b32 lanes; setp.eq.u32 none, lanes, 0;"
                     "selp.u32 %0, 0, %0, none;}"
                     : "+r"(value));
    return value;
}
#elif AMD
FN uint opaque(uint value) {
    __asm__ volatile("" : "+v"(value));
    return value;
}
#else
#define opaque(value) (value)
#endif

// Compilers start all of an unrolled loop's iterations at once, put off `result` until its use, and spill. This holds
// it in its iteration. Later ones must depend on `input`, which is from 0 to 2^30.
FN void complete_iteration(int iteration, WIDE(uint) *result, WIDE(int) *input) {
#if AMD
    *result = opaque(*result);
#if __has_builtin(__builtin_amdgcn_sched_barrier)
    __builtin_amdgcn_sched_barrier(0);
#endif
#elif CHAINS_ITERATIONS
    // This changes nothing, but the assembler cannot tell. In every iteration, it would itself cause spills.
    if (iteration % 2) *input = min((uint)*input, *result | 0x7ff00000u);
#endif
}

#if NVIDIA >= 80
// Whether the L2 cache drops a line last or first.
FN ulong eviction(bool pinned) {
    ulong policy;
    if (pinned) __asm__("createpolicy.fractional.L2::evict_last.b64 %0, 1.0;" : "=l"(policy));
    else __asm__("createpolicy.fractional.L2::evict_first.b64 %0, 1.0;" : "=l"(policy));
    return policy;
}
#endif

// The data is read once a pass, and other groups write it, so it bypasses the L1 cache.
// The rest of a cache line belongs to a tile that is starting at about the same time.
FN ulong2 stream_in16(global const ulong2 *from) {
#if NVIDIA
    ulong x, y;
#if EVICTS_FIRST && CARRY_LINES > 1  // otherwise four groups read each cache line, which must outlast the first
    __asm__ volatile("ld.relaxed.gpu.global.L2::cache_hint.L2::128B.v2.u64 {%0, %1}, [%2], %3;"
                     : "=l"(x), "=l"(y)
                     : "l"(from), "l"(eviction(false)));
#elif NVIDIA >= 80
    __asm__ volatile("ld.relaxed.gpu.global.L2::128B.v2.u64 {%0, %1}, [%2];" : "=l"(x), "=l"(y) : "l"(from));
#else
    __asm__ volatile("ld.relaxed.gpu.global.v2.u64 {%0, %1}, [%2];" : "=l"(x), "=l"(y) : "l"(from));
#endif
    return (ulong2)(x, y);
#else
    return *from;
#endif
}

FN void stream_out16(global ulong2 *to, ulong2 value, bool pinned) {
#if EVICTS_FIRST
    __asm__ volatile("st.relaxed.gpu.global.L2::cache_hint.v2.u64 [%0], {%1, %2}, %3;" ::"l"(to), "l"(value.x),
                     "l"(value.y), "l"(eviction(pinned))
                     : "memory");
#else
    *to = value;
#endif
}

FN ulong stream_in8(global const ulong *from) {
#if NVIDIA
    ulong x;
    __asm__ volatile("ld.relaxed.gpu.global.u64 %0, [%1];" : "=l"(x) : "l"(from));
    return x;
#else
    return *from;
#endif
}

// Asks a GPU to bring a line to its L2 cache. A branch around this would keep the compiler from moving code past it.
FN void prefetch_line(global const void *address, bool wanted) {
#if NVIDIA
    __asm__ volatile("{.reg .pred p; setp.ne.u32 p, %1, 0; @p prefetch.global.L2 [%0];}" ::"l"(address),
                     "r"((uint)wanted));
#endif
}

// Alone, a sleep could be anything up to twice as long as it was asked to be.
FN void pause(uint ticks) {
#if NVIDIA
    uint start, now;
    __asm__ volatile("mov.u32 %0, %%clock;" : "=r"(start));
    do __asm__ volatile("nanosleep.u32 200; mov.u32 %0, %%clock;" : "=r"(now));
    while (now - start < ticks);
#endif
}

#if LANES > 1
// Asks a CPU to bring these bytes to its L2 cache. OpenCL's own hint does nothing on pocl, and less on Intel.
FN void prefetch_bytes(global const void *start, int bytes) {
#if defined(__x86_64__) || defined(cl_intel_vec_len_hint)
    EACH(line, bytes / 64) __builtin_prefetch((global const char *)start + 64 * line, 0, 2);
#else
    prefetch((global const char *)start, bytes);
#endif
}
#endif

// a * b, with a 64-bit product. Where only its halves are used, a compiler might take two multiplications.
FN long mul_wide(int a, int b) {
#if NVIDIA
    long product;
    __asm__("mul.wide.s32 %0, %1, %2;" : "=l"(product) : "r"(a), "r"(b));
    return product;
#else
    return (long)a * b;
#endif
}

FN ulong unsigned_mul_wide(uint a, uint b) {
#if NVIDIA
    ulong product;
    __asm__("mul.wide.u32 %0, %1, %2;" : "=l"(product) : "r"(a), "r"(b));
    return product;
#else
    return (ulong)a * b;
#endif
}

// sum + a * b, likewise.
FN long mad_wide(int a, int b, long sum) {
#if NVIDIA
    // This becomes one instruction, whereas the assembler takes a chain of mad.wide apart.
    long result;
    __asm__("{.reg .s32 low, high; mov.b64 {low, high}, %3; mad.lo.cc.s32 low, %1, %2, low;"
            "madc.hi.s32 high, %1, %2, high; mov.b64 %0, {low, high};}"
            : "=l"(result)
            : "r"(a), "r"(b), "l"(sum));
    return result;
#else
    return sum + (long)a * b;
#endif
}

// sum + a * b, even where b is a power of two: shifts would crowd the busier arithmetic unit.
FN int mad_low(int a, int b, int sum) {
#if NVIDIA
    __asm__("mad.lo.s32 %0, %1, %2, %0;" : "+r"(sum) : "r"(a), "r"(b));
    return sum;
#else
    return sum + a * b;
#endif
}

// Given min(a, a + c) as it stands, NVIDIA's compiler may see a test of the sign, which takes one more instruction.
FN uint least(uint a, uint b) {
#if NVIDIA
    __asm__("min.u32 %0, %0, %1;" : "+r"(a) : "r"(b));
    return a;
#else
    return min(a, b);
#endif
}

// The upper half of two, once they have moved left by 0 to 31 bits.
FN uint upper_shifted(uint upper, uint lower, int bits) {
#if NVIDIA
    __asm__("shf.l.wrap.b32 %0, %1, %0, %2;" : "+r"(upper) : "r"(lower), "r"(bits));
    return upper;
#else
    return upsample(upper, lower) << (bits & 31) >> 32;
#endif
}

// The signed value of the low 1 to 31 bits.
FN int sign_extended(int a, int bits) {
#if NVIDIA
    __asm__("szext.wrap.s32 %0, %0, %1;" : "+r"(a) : "r"(bits));
    return a;
#else
    return (int)((uint)a << (32 - bits)) >> (32 - bits);
#endif
}

// What follows lets work-groups wait on one another, which OpenCL does not promise to allow.
// The portable twin is a further launch.
#if WAITS

#if NARROW_CARRIES
#define CARRY_BITS "b32"
#define CARRY_REGISTER "r"
#else
#define CARRY_BITS "b64"
#define CARRY_REGISTER "l"
#endif

// Mailboxes are pinned, or the data would push them out of the cache and every wait would reach memory.
FN void post(global Carry *box, Carry value) {
#if AMD
    __atomic_store_n(box, value, __ATOMIC_RELAXED);
#elif NVIDIA >= 80
    __asm__ volatile("st.relaxed.gpu.global.L2::cache_hint." CARRY_BITS " [%0], %1, %2;" ::"l"(box),
                     CARRY_REGISTER(value), "l"(eviction(true)));
#else
    *(volatile global Carry *)box = value;
#endif
}

FN Carry peek(global Carry *box) {
#if AMD
    return __atomic_load_n(box, __ATOMIC_RELAXED);
#elif NVIDIA >= 80
    Carry value;
    __asm__ volatile("ld.relaxed.gpu.global.L2::cache_hint." CARRY_BITS " %0, [%1], %2;"
                     : "=" CARRY_REGISTER(value)
                     : "l"(box), "l"(eviction(true)));
    return value;
#else
    return *(volatile global Carry *)box;
#endif
}

#endif
