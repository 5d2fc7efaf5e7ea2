// What the carry pass's kernels take, and its two halves, which convert between the data and words.

#define NO_TARGET ((uint2)(UINT_MAX, 0))

#define CARRY_PARAMETERS \
    global Elem *data, global const Root *roots_in, global const Root *roots_out, global const RowWeights *rows, \
    UNIFORM_PARAMETER(ColumnTable, columns), global StoredWord *words, global Carry *carries, global uint *worst_errors
#define CARRY_ARGS \
    ((CarryArgs){data, {roots_in, roots_out}, rows, UNIFORM_ADDRESS(columns), words, carries, worst_errors})

// Every tile to words and carries; the data stays as it is.
KERNEL(CARRY_GROUP) to_words(CARRY_PARAMETERS) {
    TILE_BUFFER(buffer, CARRY_BUFFER);
    CARRY_SPACE(space, CARRY_ARGS, buffer);
    if (WORK_ITEM == 0) *space.target = NO_TARGET;
    uint tile = get_group_id(0);
    visit_tile(CARRY_ARGS, space, (Visit){tile, {tile, CARRY_TILES}, .sets_aside = true, .watch = true});
}

// Words and carries to every `walk`-th tile.
KERNEL(CARRY_GROUP) from_words(CARRY_PARAMETERS, uint walk) {
    TILE_BUFFER(buffer, CARRY_BUFFER);
    CARRY_SPACE(space, CARRY_ARGS, buffer);
    uint stretch = get_group_id(0);
    visit_tile(CARRY_ARGS, space, (Visit){stretch * walk, {stretch, get_num_groups(0)}, .resumes = true});
}
