// The carry pass, and its two halves, which convert between the data and words.

#define NO_TARGET ((uint2)(UINT_MAX, 0))

FN void visit_alone(CarryJob job, CarrySpace space, Visit visit) {
    Factor held[carry_last_twiddles];
    visit_tile(job, space, visit, held);
}

FN void carry_tiles(CarryJob job, CarrySpace space, uint slot, bool watch) {
    CarryWalk walk = carry_walk(slot, watch);
#if CARRY_PORTERS
    carry_walk_with_porters(job, space, walk);
#else
    LOOP for (int step = 0; step < walk.steps; step++) visit_alone(job, space, visit_at(walk, step));
#endif
}

#define CARRY_PARAMETERS \
    global Elem *data, global const Root *roots_in, global const Root *roots_out, global const Row *rows, \
    UNIFORM_PARAMETER(Columns, columns), global StoredWord *words, global Carry *carries, global uint *worst_errors
#define CARRY_JOB \
    ((CarryJob){data, {roots_in, roots_out}, rows, UNIFORM_ADDRESS(columns), words, carries, worst_errors, NO_SUPPLIER})

// With `watch`, it also subtracts the bit that `target` names, if any.
KERNEL(CARRY_GROUP) carry_pass(CARRY_PARAMETERS, uint watch, uint2 target) {
    SHELF(shelf, CARRY_ROOM);
    CARRY_SPACE(space, CARRY_JOB, shelf);
    if (WORK_ITEM == 0) *space.target = target;
    fetch_rows(CARRY_JOB, space, get_group_id(0));
    carry_tiles(CARRY_JOB, space, get_group_id(0), watch);
}

// Every tile to words and carries; the data stays as it is.
KERNEL(CARRY_GROUP) to_words(CARRY_PARAMETERS) {
    SHELF(shelf, CARRY_SHELF);
    CARRY_SPACE(space, CARRY_JOB, shelf);
    if (WORK_ITEM == 0) *space.target = NO_TARGET;
    uint tile = get_group_id(0);
    visit_alone(CARRY_JOB, space, (Visit){tile, tile, CARRY_TILES, .sets_aside = true, .watch = true});
}

// Words and carries to every `walk`-th tile.
KERNEL(CARRY_GROUP) from_words(CARRY_PARAMETERS, uint walk) {
    SHELF(shelf, CARRY_SHELF);
    CARRY_SPACE(space, CARRY_JOB, shelf);
    uint slot = get_group_id(0);
    visit_alone(CARRY_JOB, space, (Visit){slot * walk, slot, get_num_groups(0), .resumes = true});
}
