// The carry pass. A group walks WALK adjacent tiles, its slot, and hands each one's carries to the next.
// Its first tile needs the carries of another group's last, so that tile's words are set aside and
// finished afterwards: in the same launch where groups may wait on one another (WAITS), else by from_words.

#define CARRY_GROUPS ((CARRY_TILES + WALK - 1) / WALK)
#define NO_TARGET ((uint2)(UINT_MAX, 0))

FN global Elem *tile_start(CarryJob job, uint tile) { return job.data + column_element(tile, WORK_ITEM, 0); }

FN void carry_tiles(CarryJob job, CarrySpace space, uint slot, bool watch) {
    uint first = slot * WALK, tiles = CARRY_TILES % WALK ? min(CARRY_TILES - first, (uint)WALK) : WALK;
    const bool comes_back = WAITS && WALK > 1;
    Factor held[carry_last_twiddles];
    Relay relay;
    if (CARRY_RELAYS) {
        hold_twiddles(&space, held, job);
        space.work.relay = &relay;
        start_relay(&relay, tile_start(job, first), carry_first_busy(0), carry_first_radix, COLUMN_STRIDE);
    }
    LOOP for (uint step = 0; step < tiles + comes_back; step++) {
        bool resumes = comes_back && step == tiles;
        Visit visit = {.tile = resumes ? first : first + step,
                       .slot = slot,
                       .slots = CARRY_GROUPS,
                       .resumes = resumes,
                       .follows = step > 0,
                       .hands_on = step + 1 < tiles,
                       .sets_aside = step == 0 && (comes_back || !WAITS),
                       .wait = WAITS,
                       .watch = watch};
        if (CARRY_RELAYS) send_for(&relay, tile_start(job, visit.tile + 1), visit.hands_on && carry_first_busy(0));
        visit_tile(job, space, visit);
    }
    finish_legs(space.work.relay);
}

#define CARRY_PARAMETERS \
    global Elem *data, global const Root *roots_in, global const Root *roots_out, global const Row *rows, \
    UNIFORM_PARAMETER(Columns, columns), global const uint *previous_places, global StoredWord *words, \
    global Carry *carries, global uint *worst_errors
#define CARRY_JOB \
    ((CarryJob){data, {roots_in, roots_out}, rows, UNIFORM_ADDRESS(columns), previous_places, words, carries, \
                worst_errors})

// With `watch`, it also subtracts the bit that `target` names, if any.
KERNEL(CARRY_GROUP) carry_pass(CARRY_PARAMETERS, uint watch, uint2 target) {
    SHELF(shelf, CARRY_SHELF);
    CARRY_SPACE(space, CARRY_JOB, shelf);
    if (WORK_ITEM == 0) *space.target = target;
    carry_tiles(CARRY_JOB, space, get_group_id(0), watch);
}

// Every tile to words and carries; the data stays as it is.
KERNEL(CARRY_GROUP) to_words(CARRY_PARAMETERS) {
    SHELF(shelf, CARRY_SHELF);
    CARRY_SPACE(space, CARRY_JOB, shelf);
    if (WORK_ITEM == 0) *space.target = NO_TARGET;
    uint tile = get_group_id(0);
    visit_tile(CARRY_JOB, space, (Visit){tile, tile, CARRY_TILES, .sets_aside = true, .watch = true});
}

// Words and carries to every `walk`-th tile.
KERNEL(CARRY_GROUP) from_words(CARRY_PARAMETERS, uint walk) {
    SHELF(shelf, CARRY_SHELF);
    CARRY_SPACE(space, CARRY_JOB, shelf);
    uint slot = get_group_id(0);
    visit_tile(CARRY_JOB, space, (Visit){slot * walk, slot, get_num_groups(0), .resumes = true});
}
