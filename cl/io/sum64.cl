// A checksum of a buffer, against which the host checks what it read. Each work-item leaves one partial sum,
// so this needs neither 64-bit atomics nor work-group collectives. The sums start from `seed`, so that
// zeros, or the sums of an earlier buffer, do not pass.

KERNEL(PLAIN_GROUP) sum64(global const ulong *values, uint count, global ulong *sums, ulong seed) {
    ulong sum = seed;
    for (uint i = get_global_id(0); i < count; i += get_global_size(0)) sum += values[i];
    sums[get_global_id(0)] = sum;
}
