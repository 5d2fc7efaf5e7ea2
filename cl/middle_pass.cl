// Where a row is too long for a work-group, its first stage is a pass of its own, on either side of the square pass.

FN void middle_stage(global Elem *data, global const Root *roots, bool inward) {
    uint length = COLUMNS / middle_radix, slot = get_global_id(0) / length, column = get_global_id(0) % length;
    uint start = row_offset(slot) + column_offset(column);
    Elem u[middle_radix];
    EACH(j, middle_radix) u[j] = load(data, start + j * column_offset(length));
    Factor w[middle_radix];
    middle_twiddles(w, twiddles_at(roots, MIDDLE_ROOTS, slot * middle_radix), 0);
    if (inward) middle_inward(u, w);
    else middle_outward(u, w);
    EACH(j, middle_radix) store(data, start + j * column_offset(length), inward ? reduce(u[j]) : u[j]);
}

KERNEL(PLAIN_GROUP) middle_in(global Elem *data, global const Root *restrict roots) { middle_stage(data, roots, true); }

KERNEL(PLAIN_GROUP) middle_out(global Elem *data, global const Root *restrict roots) { middle_stage(data, roots, false); }
