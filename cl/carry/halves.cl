// The carry pass's two halves, which convert between the data and words.

// Every tile to words and carries; the data stays as it is.
KERNEL(CARRY_GROUP) to_words(CARRY_PARAMETERS) {
    TILE_BUFFER(buffer, CARRY_BUFFER);
    CARRY_SPACE(space, CARRY_ARGS, buffer);
    if (WORK_ITEM == 0) *space.target = NO_TARGET;
    uint tile = get_group_id(0);
    visit_tile(CARRY_ARGS, space, (Visit){tile, {tile, CARRY_TILES}, .sets_aside = true, .watch = true}, 0);
}

// Words and carries to every `walk`-th tile.
KERNEL(CARRY_GROUP) from_words(CARRY_PARAMETERS, uint walk) {
    TILE_BUFFER(buffer, CARRY_BUFFER);
    CARRY_SPACE(space, CARRY_ARGS, buffer);
    uint stretch = get_group_id(0);
    visit_tile(CARRY_ARGS, space, (Visit){stretch * walk, {stretch, get_num_groups(0)}, .resumes = true}, 0);
}
