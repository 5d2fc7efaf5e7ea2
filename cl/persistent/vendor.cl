// This layer's intrinsics and lines of assembly, each beside its portable twin.

// A barrier across a group's first `items`, which its warps may reach at different places in the code.
// Each set of work-items has a `number` of its own, from 1.
#if NVIDIA
#define sync_roles(number, items) __asm__ volatile("bar.sync %0, %1;" ::"n"(number), "n"(items) : "memory")
#else
#define sync_roles(number, items) sync_group()  // so there the work-items must not part
#endif

// Warps that start a tile together all wait for local memory at once, and then all compute. So of many consumers,
// the followers start only when the LEADERS, a warp for each scheduler, have computed a stage. It only saves time.
#define LEADERS 128

// Both sides of their barrier, which must agree. Those who take part compare with LEADERS as `test` says.
#if NVIDIA
#define LEADERS_BARRIER(consumers, test, side) \
    if (consumers >= 2 * LEADERS) \
        __asm__ volatile("{.reg .pred takes_part; setp." test ".u32 takes_part, %0, %1; " \
                         "@takes_part bar." side " 3, %2;}" ::"r"(WORK_ITEM), "n"(LEADERS), "r"(consumers) \
                         : "memory")
#else
#define LEADERS_BARRIER(consumers, test, side)
#endif

FN void await_leaders(int consumers) { LEADERS_BARRIER(consumers, "ge", "sync"); }
FN void release_followers(int consumers) { LEADERS_BARRIER(consumers, "lt", "arrive"); }

// Tells the assembler that a value is the same throughout a warp, which spares it registers, and code for a split.
FN uint same_in_warp(uint value) {
#if NVIDIA
    __asm__ volatile("shfl.sync.idx.b32 %0, %0, 0, 31, 0xffffffff;" : "+r"(value));
#endif
    return value;
}

// How long the L2 cache takes over an atomic operation that changes nothing. The address's own partition answers.
FN uint round_trip_ticks(global uint *address) {
    uint before = 0, after = 0;
#if NVIDIA
    // The test makes the second reading of the clock wait for the answer.
    __asm__ volatile("{.reg .u32 found; .reg .pred p; mov.u32 %0, %%clock; atom.global.or.b32 found, [%2], 0;"
                     "setp.ne.u32 p, found, 0x12345; mov.u32 %1, 0; @p mov.u32 %1, %%clock;}"
                     : "=r"(before), "=r"(after)
                     : "l"(address)
                     : "memory");
#endif
    return after - before;
}

// A store that another group may be reading. That sees each 16 bytes whole or not at all, from sm_70 on.
FN void publish(global Elem *data, size_t index, Elem a, bool pinned) {
#if NVIDIA && PERSISTENT_GROUPS
    global ulong2 *to = (global ulong2 *)data + index;
    ulong x = long_at(a, 0), y = long_at(a, 1);
    if (EVICTS_FIRST) stream_out16(to, (ulong2)(x, y), pinned);
    else __asm__ volatile("st.relaxed.gpu.global.v2.u64 [%0], {%1, %2};" ::"l"(to), "l"(x), "l"(y) : "memory");
    if (ELEMENT_BYTES > 16)
        __asm__ volatile("st.relaxed.gpu.global.u64 [%0], %1;" ::"l"(third_long(data, index)), "l"(long_at(a, 2))
                         : "memory");
#else
    store(data, index, a);
#endif
}

// Adds one, once the whole device can see what this group stored before its last barrier.
FN void count_after_stores(global uint *count) {
#if NVIDIA
    __asm__ volatile("red.release.gpu.global.add.u32 [%0], 1;" ::"l"(count) : "memory");
#else
    atomic_inc(count);
#endif
}

// Orders global memory across the device.
FN void fence_device(void) {
#if NVIDIA
    __asm__ volatile("fence.acq_rel.gpu;" ::: "memory");
#else
    mem_fence(CLK_GLOBAL_MEM_FENCE);
#endif
}
