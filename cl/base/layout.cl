// Where the data lies. It is a ROWS x COLUMNS matrix of complex values, stored in blocks of ROW_BLOCK x COLUMN_BLOCK
// so that both passes touch long runs. A band is a row of blocks, and a row's slot is its rank in memory.

FN uint row_offset(uint slot) { return slot / ROW_BLOCK * BAND_PITCH + slot % ROW_BLOCK * COLUMN_BLOCK; }

FN uint column_offset(uint column) {
    return column / COLUMN_BLOCK * (ROW_BLOCK * COLUMN_BLOCK) + column % COLUMN_BLOCK;
}

// An element's index is this sum of its row's offset and its column's, or of their parts.
FN size_t offset_sum(size_t start, uint offset) { return start + offset; }
