// A tile of the carry pass, CARRY_LINES adjacent columns: transform back along them, unweight, round, carry,
// weight, and transform again.

typedef struct {
    global Elem *data;
    RootTables roots;
    global const Row *rows;
    UNIFORM Columns *columns;
    global StoredWord *words;
    global Carry *carries;
    global uint *worst_errors;
    Supplier supplier;
} CarryJob;

// Where carries wait for the next tile of a walk.
#if NEAR_TABLES
#define NEAR_CARRIES local
#else
#define NEAR_CARRIES private
#endif

// A group's local memory, and the twiddles, which are the same for every tile.
typedef struct {
    Workspace work;
    NEAR_CARRIES Carry *handed_on;
    local Row *rows;  // with porters: each unit's, and then those of the walk's tiles
    local StoredWord *aside;
    local uint2 *target;  // the bit to subtract, if any: see subtract_bit()
    TwoWays tables;
} CarrySpace;

#define HANDED_ON (WALK == 1 ? 1 : NEAR_TABLES ? ROWS : carry_last_rounds * carry_last_radix)

// With porters, the carries and then the words set aside follow the two shelves.
#if CARRY_PORTERS
#define WALK_SPACE(name, shelf) \
    local Carry *name##_handed_on = (local Carry *)(shelf + 2 * CARRY_SHELF); \
    local StoredWord *name##_aside = (local StoredWord *)(name##_handed_on + HANDED_ON); \
    local Row name##_rows[carry_last_units + WALK]
#else
#define WALK_SPACE(name, shelf) \
    NEAR_CARRIES Carry name##_handed_on[HANDED_ON]; \
    local StoredWord *name##_aside = 0; \
    local Row *name##_rows = 0
#endif

// The barrier of the first exchange comes before the first use of the twiddles and the target.
#define CARRY_SPACE(name, job, shelf) \
    WALK_SPACE(name, shelf); \
    local Factor name##_near[CARRY_NEAR]; \
    local uint2 name##_target; \
    OwnTwiddles name##_own = {job.roots, CARRY_ROOTS, 0, CARRY_OWN, name##_near}; \
    fetch_twiddles(name##_own, CARRY_GROUP); \
    CarrySpace name = {{shelf}, name##_handed_on, name##_rows, name##_aside, &name##_target, tables_of(name##_own)}

FN Weights weights_of(CarryJob job, CarrySpace space, uint tile, int round) {
    uint unit = carry_last_table_unit(round);
    if (space.work.has_porters)
        return (Weights){row_sum(space.rows[unit], space.rows[carry_last_units + tile % WALK]), job.columns};
    return (Weights){row_sum(unit_row(job.rows, unit), tile_row(job.rows, tile)), job.columns};
}

FN size_t column_element(uint tile, uint unit, int j) {
    uint start = offset_sum(row_offset(unit / CARRY_LINES), column_offset(tile * CARRY_LINES + unit % CARRY_LINES));
    return offset_sum(start, row_offset(j * (carry_first_units / CARRY_LINES)));
}

// A unit of the first stage.
FN void load_column_unit(Elem *u, CarryJob job, uint tile, uint unit, bool again) {
    EACH(j, carry_first_radix) fetch(&u[j], job.data, column_element(tile, unit, j), job.supplier, again);
}

// As in expect_rows(), each unit of a CPU's last stage asks for its share of a tile.
FN void expect_columns(CarryJob job, uint tile, uint last_unit) {
#if LANES > 1
    global const Elem *start = job.data + column_offset(tile * CARRY_LINES);
    EACH_RUN(m) expect(start + row_offset(last_unit * carry_last_radix + m), CARRY_LINES * sizeof(Elem));
#endif
}

FN void transform_column_unit(Elem *u, CarryJob job, CarrySpace space) {
    EACH(j, carry_first_radix) u[j] = taken_over(u[j], job.supplier);
    carry_first_inward(u, space.tables.in, 0, 0);
}

FN void store_column_unit(Elem *u, CarryJob job, CarrySpace space, uint tile, uint unit) {
    carry_first_outward(u, space.tables.out, 0, 0);
    // The square pass has nothing to do until its first rows come, so those are the ones to pin.
    EACH(j, carry_first_radix) hand_back(job.data, column_element(tile, unit, j), u[j], j < PINS, job.supplier);
}

// Where a unit may be stale, all the loads start first.
FN void load_columns(Elem *v, CarryJob job, CarrySpace space, uint tile) {
    bool loads_first = RESIDENT && job.supplier.overlaps;
    if (loads_first) EACH(round, carry_first_rounds)
        load_column_unit(v + carry_first_index(round, 0), job, tile, carry_first_table_unit(round), false);
    EACH_ROUND(round, carry_first_rounds) {
        Elem u[carry_first_radix];
        EACH(j, carry_first_radix) u[j] = one();
        if (carry_first_has_unit(round)) {
            uint unit = opaque(carry_first_unit(round));
            if (loads_first) carry_first_take(u, v, round);
            else load_column_unit(u, job, tile, unit, false);
            WHILE_STALE(u, carry_first_radix, job.supplier) load_column_unit(u, job, tile, unit, true);
            transform_column_unit(u, job, space);
        }
        carry_first_keep(u, v, round);
    }
}

// Leaves the inputs of the last stage in v.
FN void load_tile(Elem *v, CarryJob job, CarrySpace space, uint tile) {
    if (space.work.has_porters) EACH(i, CARRY_HELD) v[i] = one();
    else load_columns(v, job, space, tile);
    carry_first_descend(v, space.work, space.tables.in);
}

FN void store_tile(Elem *v, CarryJob job, CarrySpace space, uint tile) {
    carry_first_ascend(v, space.work, space.tables.out);
    EACH_ROUND(round, carry_first_rounds) {
        if (space.work.has_porters || !carry_first_has_unit(round)) continue;
        Elem u[carry_first_radix];
        carry_first_take(u, v, round);
        store_column_unit(u, job, space, tile, opaque(carry_first_unit(round)));
    }
}

// One visit of a group to a tile.
typedef struct {
    uint tile, slot, slots;
    bool resumes;     // it starts from the words that were set aside, not from the data
    bool follows;     // the group's last visit was to the tile before
    bool hands_on;    // its next is to the tile after; otherwise the carries go to another group
    bool sets_aside;  // it ends with the words
    bool wait;        // another group's carries come in this launch
    bool watch;       // it reports the round-off, and subtracts the target bit
} Visit;

FN Aside aside_of(CarryJob job, CarrySpace space, Visit visit) {
    return (Aside){job.words + word_index(visit.slot, 0, 0), space.aside, NEAR_ASIDE && visit.wait};
}

FN Crossing crossing_of(CarryJob job, Visit visit, int round) {
    return (Crossing){job.carries, visit.slot, visit.slots, opaque(carry_last_unit(round)), visit.wait};
}

FN NEAR_CARRIES Carry *handed_on(CarrySpace space, uint unit, int round, int m) {
    return space.handed_on + (NEAR_TABLES ? place_of(unit, m) : m * carry_last_rounds + round);
}

// From the last stage's inputs to a unit's words.
FN void carry_unit(Runs *runs, const Elem *v, CarryJob job, CarrySpace space, Visit visit, Weights weights, int round,
                   Error *worst) {
    uint unit = opaque(carry_last_unit(round));
    Carry carries[carry_last_radix];
    EACH_RUN(m) carries[m] = visit.follows ? *handed_on(space, unit, round, m) : (Carry)0;
    Elem u[carry_last_values];
    carry_last_take(u, v, round);
    carry_last_inward(u, space.tables.in, round, 0);
    // Two copies: the usual one does no work for the watch, and neither puts off sending its carries.
    if (visit.watch || WATCH_IS_CHEAP) {
        carry_along(runs, carries, u, weights, true, worst);
        if (!visit.hands_on) send_carries(carries, crossing_of(job, visit, round));
        subtract_bit(runs, *space.target, weights, visit.tile, unit);
    } else {
        carry_along(runs, carries, u, weights, false, worst);
        if (!visit.hands_on) send_carries(carries, crossing_of(job, visit, round));
    }
    if (visit.hands_on) EACH_RUN(m) *handed_on(space, unit, round, m) = carries[m];
}

FN void take_in_carries(Runs *runs, CarryJob job, Visit visit, Weights weights, int round) {
    Carry incoming[carry_last_radix];
    receive_carries(incoming, crossing_of(job, visit, round));
    absorb_carries(runs, incoming, afresh(weights));
}

// And back. It begins with the lines that no incoming carry reaches, which gives a neighbour time to post its own.
FN void weigh_unit(Elem *v, Runs *runs, CarryJob job, CarrySpace space, Visit visit, Weights weights, int round) {
    Elem u[carry_last_values];
    EACH(i, CARRY_LINES) {
        int line = CARRY_LINES - 1 - i;
        if (line == 0 && WALK == 1 && !visit.resumes) take_in_carries(runs, job, visit, weights, round);
        weigh_line(u, runs, line, weights);
        carry_last_line_dft(u, line, false, true);
    }
    carry_last_untwiddle(u, space.tables.out, round, 0);
    carry_last_keep(u, v, round);
}

// Into one of ERROR_SLOTS, so that the work-items do not all queue for one address.
FN void report(CarryJob job, uint tile, Error worst) {
    union { Error all; uint lanes[LANES]; } errors = {worst};
    EACH(lane, LANES)
        atomic_max(job.worst_errors + ((tile * CARRY_GROUP + WORK_ITEM) * LANES + lane) % ERROR_SLOTS,
                   errors.lanes[lane]);
}

// With porters, the crew has read the `held` twiddles already, and the walk has the barriers.
FN void visit_tile(CarryJob job, CarrySpace space, Visit visit, Factor *held) {
    bool is_crew = space.work.has_porters, early_weights = EARLY_WEIGHTS && !is_crew;
    Elem v[CARRY_HELD];
    Error worst = 0;
    if (!is_crew) carry_last_hold(held, job.roots);
    space.tables.in.held = space.tables.out.held = held;
    Weights weights;
    if (early_weights) weights = weights_of(job, space, visit.tile, 0);
    if (visit.resumes) {
#if LANES == 1
        // They must have some value. A constant would be set before the branch, in every visit.
        ulong any = opaque(0);
        EACH(i, CARRY_HELD) v[i] = with_long(with_long(one(), 0, any), 1, any);
#endif
        if (!is_crew) sync_group();  // in place of those on the way in
    } else {
        load_tile(v, job, space, visit.tile);
    }
    EACH_ROUND(round, carry_last_rounds) {
        if (!carry_last_has_unit(round)) continue;
        uint unit = opaque(carry_last_unit(round));
        if (!early_weights) weights = weights_of(job, space, visit.tile, round);
        space.tables.in.row = space.tables.out.row = weights.row;
        if (visit.hands_on) expect_columns(job, visit.tile + 1, unit);
        Runs runs;
        if (visit.resumes) {
            load_runs(aside_of(job, space, visit), &runs, afresh(weights), unit);
            take_in_carries(&runs, job, visit, weights, round);
        } else {
            carry_unit(&runs, v, job, space, visit, weights, round, &worst);
        }
        if (visit.sets_aside) {
            store_runs(aside_of(job, space, visit), &runs, afresh(weights), unit);
            // Otherwise the compiler keeps the old values in registers, for a use that never comes.
            if (LANES == 1) EACH(i, carry_last_values) v[carry_last_index(round, i)] = one();
        } else {
            weigh_unit(v, &runs, job, space, visit, weights, round);
        }
    }
    if (visit.watch) report(job, visit.tile, worst);
    if (!visit.sets_aside) store_tile(v, job, space, visit.tile);
    else if (!is_crew) sync_group();
}
