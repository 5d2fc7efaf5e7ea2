// The carry pass's walk along a stretch. producers.cl says what a pass supplies.

typedef struct {
    local Slice *buffers;
    CarrySpace space;
    local RowWeights *rows;  // with producers: each unit's, and then those of the stretch's tiles
    Visits visits;
    Writer writer;
} CarryWalk;

// With producers, the carries and then the stash follow the two tile buffers.
#define DECLARE_CARRY_WALK(name, args, room) \
    local RowWeights name##_rows[CARRY_PRODUCERS ? carry_last_units + CARRY_WALK : 1]; \
    CARRIES_SPACE Carry name##_handed_on[CARRY_PRODUCERS ? 1 : HANDED_ON]; \
    CARRY_SPACE(name##_space, args, room); \
    CarryWalk name = {room, with_carries(name##_space, name##_handed_on), name##_rows}

FN CarrySpace with_carries(CarrySpace space, CARRIES_SPACE Carry *handed_on) {
#if CARRY_PRODUCERS
    handed_on = (local Carry *)(space.buffer + 2 * CARRY_BUFFER);
    space.stash = (local StoredWord *)(handed_on + HANDED_ON);
    space.has_stash = STASHES;
#endif
    space.handed_on = handed_on;
    return space;
}

FN int carry_steps(CarryWalk walk) { return walk.visits.steps; }
FN bool carry_loads(CarryWalk walk, int step) { return step < walk.visits.steps - COMES_BACK; }
FN bool carry_stores(CarryWalk walk, int step) { return !visit_at(walk.visits, step).sets_aside; }

FN void carry_load_unit(Elem *u, CarryArgs args, CarryWalk walk, int step, uint unit, bool again) {
    uint tile = walk.visits.stretch * CARRY_WALK + step;
    EACH(j, carry_first_radix) fetch(&u[j], args.data, column_element(tile, unit, j), walk.writer, again);
}

FN void carry_transform_unit(Elem *u, CarryArgs args, CarryWalk walk, int step, uint unit) {
    EACH(j, carry_first_radix) u[j] = taken_over(u[j], walk.writer);
    carry_first_inward(u, walk.space.tables.in, 0, 0);
}

// Data that outgrows the L2 cache would all be gone by the next pass, so some is pinned there. The square pass has
// nothing to do until its first rows come, so those are the ones.
FN void carry_store_unit(Elem *u, CarryArgs args, CarryWalk walk, int step, uint unit) {
    uint tile = visit_at(walk.visits, step).tile;
    carry_first_outward(u, walk.space.tables.out, 0, 0);
    EACH(j, carry_first_radix)
        hand_back(args.data, column_element(tile, unit, j), u[j], j < PINNED_OUTPUTS, walk.writer);
}

// Read later, these tables would queue behind the data.
FN void carry_fetch_tables(CarryArgs args, CarryWalk walk, uint stretch) {
    // With the last two tests swapped, NVIDIA's compiler spills the persistent kernel's step at 18M words.
    if (!CARRY_PRODUCERS || stretch >= CARRY_GROUPS || WORK_ITEM >= carry_last_units) return;
    walk.visits = visits_of(stretch, false);
    walk.rows[WORK_ITEM] = unit_row(args.rows, WORK_ITEM);
    LOOP for (int step = WORK_ITEM; carry_loads(walk, step); step += carry_last_units)
        walk.rows[carry_last_units + step] = tile_row(args.rows, stretch * CARRY_WALK + step);
}

FN void carry_walk(CarryArgs args, CarryWalk walk);  // in producers.cl or unspecialised.cl

FN void carry_tiles(CarryArgs args, CarryWalk walk, uint stretch, bool watch) {
    walk.visits = visits_of(stretch, watch);
    carry_walk(args, walk);
}

#if CARRY_PRODUCERS
FN void carry_consume(CarryArgs args, CarryWalk walk, int step, local Slice *buffer, const Factor *preloaded) {
    Visit visit = visit_at(walk.visits, step);
    CarrySpace space = walk.space;
    Elem v[CARRY_VALUES];
    Error worst = 0;
    space.tables.in.preloaded = space.tables.out.preloaded = preloaded;
    if (visit.resumes) {
        set_to_anything(v);
    } else {
        EACH(i, CARRY_VALUES) v[i] = one();
        carry_consumers_descend(v, buffer, space.tables.in);
    }
    if (carry_last_has_unit(0)) {
        uint unit = opaque(carry_last_unit(0)), entry = carry_last_table_unit(0);
        RowWeights row = row_sum(walk.rows[entry], walk.rows[carry_last_units + visit.tile % CARRY_WALK]);
        visit_unit(v, args, space, visit, (Weights){row, args.columns}, 0, unit, &worst);
    }
    if (visit.watch) report(args, visit.tile, worst);
    if (!visit.sets_aside) carry_consumers_ascend(v, buffer, space.tables.out);
}

#undef CARRY_PASS
#define CARRY_PASS(args, watch, bit) \
    TILE_BUFFER(room, CARRY_ROOM); \
    DECLARE_CARRY_WALK(walk, args, room); \
    if (WORK_ITEM == 0) *walk.space.target = bit; \
    carry_fetch_tables(args, walk, get_group_id(0)); \
    carry_tiles(args, walk, get_group_id(0), watch)
#endif
