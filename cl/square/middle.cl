// Where a row is too long for a work-group, its first stage is a pass of its own, on either side of the square pass.

FN void middle_stage(global Elem *data, global const Root *roots, bool inward) {
    uint length = COLUMNS / middle_radix, slot = get_global_id(0) / length, column = get_global_id(0) % length;
    size_t start = row_offset(slot) + column_offset(column);
    Twiddles tables = {roots + MIDDLE_ROOTS + slot * middle_radix};
    Elem u[middle_radix];
    EACH(j, middle_radix) u[j] = load(data, start + j * column_offset(length));
    if (inward) middle_inward(u, tables, 0, 0);
    else middle_outward(u, tables, 0, 0);
    EACH(j, middle_radix) store(data, start + j * column_offset(length), inward ? reduce(u[j]) : u[j]);
}

KERNEL(PLAIN_GROUP) middle_in(global Elem *data, global const Root *roots) { middle_stage(data, roots, true); }

KERNEL(PLAIN_GROUP) middle_out(global Elem *data, global const Root *roots) { middle_stage(data, roots, false); }
