// In place of base/layout.cl: two bands interleave, so that each lies in one partition of the L2 cache.
// The H100 picks a partition by the parity of PARTITION_BIT and the HASH_BITS of an element's index.

#define HASH_BITS 0xb200u

FN uint row_offset(uint slot) {
    uint band = slot / ROW_BLOCK, which = band % 2;
    return (band - which) * BAND_PITCH + which * PARTITION_BIT + slot % ROW_BLOCK * COLUMN_BLOCK;
}

FN uint column_offset(uint column) {
    uint offset = column / COLUMN_BLOCK * (ROW_BLOCK * COLUMN_BLOCK) + column % COLUMN_BLOCK;
    offset += offset & -PARTITION_BIT;  // makes room for that bit
    return offset + popcount(offset & HASH_BITS) % 2 * PARTITION_BIT;
}

FN size_t offset_sum(size_t start, uint offset) {
    return (start ^ (offset & PARTITION_BIT)) + (offset & ~PARTITION_BIT);
}
