// A group of the carry pass walks WALK adjacent tiles, its slot, and hands each one's carries to the next.
// Its first tile needs the carries of another group's last, so that tile's words are set aside and
// finished afterwards: in the same launch where groups may wait on one another (WAITS), else by from_words.

#define CARRY_GROUPS ((CARRY_TILES + WALK - 1) / WALK)
#define COMES_BACK (WAITS && WALK > 1)

typedef struct {
    uint slot;
    bool watch;
    int steps;
} CarryWalk;

FN CarryWalk carry_walk(uint slot, bool watch) {
    uint tiles = CARRY_TILES % WALK ? min(CARRY_TILES - slot * WALK, (uint)WALK) : WALK;
    return (CarryWalk){slot, watch, tiles + COMES_BACK};
}

FN Visit visit_at(CarryWalk walk, int step) {
    int tiles = walk.steps - COMES_BACK;
    bool resumes = COMES_BACK && step == tiles;
    return (Visit){.tile = walk.slot * WALK + (resumes ? 0 : step),
                   .slot = walk.slot,
                   .slots = CARRY_GROUPS,
                   .resumes = resumes,
                   .follows = step > 0,
                   .hands_on = step + 1 < tiles,
                   .sets_aside = step == 0 && (COMES_BACK || !WAITS),
                   .wait = WAITS,
                   .watch = walk.watch};
}

#if CARRY_PORTERS
// What porters.cl asks of a pass.

FN bool carry_loads(CarryWalk walk, int step) { return step < walk.steps - COMES_BACK; }
FN bool carry_stores(CarryWalk walk, int step) { return !visit_at(walk, step).sets_aside; }

FN void carry_load_unit(Elem *u, CarryJob job, CarrySpace space, CarryWalk walk, int step, uint unit, bool again) {
    load_column_unit(u, job, walk.slot * WALK + step, unit, again);
}

FN void carry_transform_unit(Elem *u, CarryJob job, CarrySpace space, CarryWalk walk, int step, uint unit) {
    transform_column_unit(u, job, space);
}

FN void carry_store_unit(Elem *u, CarryJob job, CarrySpace space, CarryWalk walk, int step, uint unit) {
    store_column_unit(u, job, space, visit_at(walk, step).tile, unit);
}

// Read later, these tables would queue behind the data.
FN void fetch_rows(CarryJob job, CarrySpace space, uint slot) {
    if (WORK_ITEM >= carry_last_units || slot >= CARRY_GROUPS) return;
    CarryWalk walk = carry_walk(slot, false);
    space.rows[WORK_ITEM] = unit_row(job.rows, WORK_ITEM);
    LOOP for (int step = WORK_ITEM; carry_loads(walk, step); step += carry_last_units)
        space.rows[carry_last_units + step] = tile_row(job.rows, slot * WALK + step);
}

FN void carry_visit(CarryJob job, CarrySpace space, CarryWalk walk, int step, Factor *held) {
    visit_tile(job, space, visit_at(walk, step), held);
}
#else
FN void fetch_rows(CarryJob job, CarrySpace space, uint slot) {}
#endif
