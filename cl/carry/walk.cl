// A group of the carry pass walks a stretch of CARRY_WALK adjacent tiles, and hands each one's carries to the next.
// Its first tile needs the carries of another group's last, so that tile's words are set aside and
// finished afterwards: in the same launch where groups may wait on one another (WAITS), else by from_words.

#define CARRY_GROUPS ((CARRY_TILES + CARRY_WALK - 1) / CARRY_WALK)
#define COMES_BACK (WAITS && CARRY_WALK > 1)
#define HANDED_ON (CARRY_WALK == 1 ? 1 : LOCAL_TABLES ? ROWS : carry_last_rounds * carry_last_radix)

// A group's visits to its stretch.
typedef struct {
    uint stretch;
    bool watch;
    int steps;
} Visits;

FN Visits visits_of(uint stretch, bool watch) {
    uint tiles = CARRY_TILES % CARRY_WALK ? min(CARRY_TILES - stretch * CARRY_WALK, (uint)CARRY_WALK) : CARRY_WALK;
    return (Visits){stretch, watch, tiles + COMES_BACK};
}

FN Visit visit_at(Visits visits, int step) {
    int tiles = visits.steps - COMES_BACK;
    bool resumes = COMES_BACK && step == tiles;
    return (Visit){.tile = visits.stretch * CARRY_WALK + (resumes ? 0 : step),
                   .stretch = {visits.stretch, CARRY_GROUPS, WAITS},
                   .resumes = resumes,
                   .sets_aside = step == 0 && (COMES_BACK || !WAITS),
                   .follows = step > 0,
                   .hands_on = step + 1 < tiles,
                   .watch = visits.watch};
}

// What the pass's kernels take.
#define NO_TARGET ((uint2)(UINT_MAX, 0))
#define CARRY_PARAMETERS \
    global Elem *data, global const Root *roots_in, global const Root *roots_out, global const RowWeights *rows, \
    UNIFORM_PARAMETER(ColumnTable, columns), global StoredWord *words, global Carry *carries, global uint *worst_errors
#define CARRY_ARGS \
    ((CarryArgs){data, {roots_in, roots_out}, rows, UNIFORM_ADDRESS(columns), words, carries, worst_errors})

// A group's share of the pass. Only a kernel's own body can declare local memory.
#define CARRY_PASS(args, watch, bit) \
    TILE_BUFFER(buffer, CARRY_BUFFER); \
    CARRIES_SPACE Carry handed_on[HANDED_ON]; \
    CARRY_SPACE(space, args, buffer); \
    space.handed_on = handed_on; \
    if (WORK_ITEM == 0) *space.target = bit; \
    Visits visits = visits_of(get_group_id(0), watch); \
    Elem ahead[carry_first_radix]; \
    read_ahead(ahead, args, visit_at(visits, 0).tile); \
    LOOP for (int step = 0; step < visits.steps; step++) \
        visit_tile(args, space, visit_at(visits, step), READS_AHEAD ? ahead : 0)
