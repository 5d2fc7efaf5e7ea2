// Where the data lies. It is a ROWS x COLUMNS matrix of complex values, stored in blocks of ROW_BLOCK x COLUMN_BLOCK
// so that both passes touch long runs. A band is a row of blocks.

#define LANE_COLUMNS (COLUMNS / LANES)

// The H100 picks a half of its cache by the parity of HALF_BIT and the HASH_BITS of an element's index. With HALVES,
// two bands interleave so that each lies in one half; see halves.cl. Otherwise HALF_BIT is 0.
#define HASH_BITS 0xb200u

FN uint row_offset(uint slot) {
    uint band = slot / ROW_BLOCK, which = HALVES ? band % 2 : 0;
    return (band - which) * BAND_PITCH + which * HALF_BIT + slot % ROW_BLOCK * COLUMN_BLOCK;
}

FN uint column_offset(uint column) {
    uint offset = column / COLUMN_BLOCK * (ROW_BLOCK * COLUMN_BLOCK) + column % COLUMN_BLOCK;
    if (!HALVES) return offset;
    offset += offset & -HALF_BIT;  // makes room for that bit
    return offset + popcount(offset & HASH_BITS) % 2 * HALF_BIT;
}

// An element's index is this sum of its row's offset and its column's, or of their parts.
FN size_t offset_sum(size_t start, uint offset) { return (start ^ (offset & HALF_BIT)) + (offset & ~HALF_BIT); }
