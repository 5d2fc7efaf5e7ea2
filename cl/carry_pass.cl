// The carry pass: transform back along the columns, unweight, round, carry, weight, and transform again.
//
// A tile is CARRY_LINES adjacent columns. A group walks WALK adjacent tiles and hands each one's carries to
// the next. Its first tile needs the carries of another group's last, so that tile's words are set aside and
// finished afterwards: in the same launch where groups may wait on one another (WAITS), else by from_words.

#define CARRY_GROUPS (CARRY_TILES / WALK)
#define NO_TARGET ((uint2)(UINT_MAX, 0))

typedef struct {
    global Elem *data;
    RootTables roots;
    global const Row *rows;        // inverse, then forward
    global const Column *columns;  // for each tile: inverse, then forward
    global const uint *previous_places;
    global StoredWord *words;
    global Carry *carries;
    global uint *worst_errors;
} CarryJob;

// A group's local memory, and the twiddles, which are the same for every tile.
typedef struct {
    local Slice *shelf;
    local Column *columns;
    local Carry *handed_on;
    local uint2 *target;  // the bit to subtract, if any: see subtract_bit()
    TwoWays tables;
} CarrySpace;

// The barrier of the first exchange comes before the first use of the twiddles, the columns and the target.
#define CARRY_SPACE(name, job, workspace) \
    local Column name##_columns[NEAR_TABLES ? 2 * TILE_COLUMNS : 1]; \
    local Carry name##_handed_on[NEAR_TABLES && WALK > 1 ? ROWS : 1]; \
    local uint2 name##_target; \
    CarrySpace name = {workspace.shelf, name##_columns, name##_handed_on, &name##_target, \
                       fetch_twiddles(job.roots, CARRY_ROOTS, 0, CARRY_OWN, workspace.near, CARRY_GROUP)}

FN void fetch_columns(CarryJob job, CarrySpace space, uint tile) {
#if NEAR_TABLES
    EACH(round, (2 * TILE_COLUMNS + CARRY_GROUP - 1) / CARRY_GROUP) {
        uint i = WORK_ITEM + round * CARRY_GROUP;
        if (i < 2 * TILE_COLUMNS)
            ((local int4 *)space.columns)[i] = ((global const int4 *)job.columns)[tile * 2 * TILE_COLUMNS + i];
    }
#endif
}

FN Weights weights_of(CarryJob job, CarrySpace space, uint tile, uint unit, bool forward) {
    Row row = row_from(((global const int4 *)job.rows)[place_of(unit, forward)]);
#if NEAR_TABLES
    return (Weights){row, space.columns + forward * TILE_COLUMNS};
#else
    return (Weights){row, job.columns + (2 * tile + forward) * TILE_COLUMNS};
#endif
}

FN size_t column_element(uint tile, uint unit, int j) {
    size_t start = row_offset(unit / CARRY_LINES) + column_offset(tile * CARRY_LINES + unit % CARRY_LINES);
    return start + j * row_offset(carry_first_units / CARRY_LINES);
}

// Leaves the inputs of the last stage in v.
FN void load_tile(Elem *v, CarryJob job, CarrySpace space, uint tile) {
    EACH_ROUND(round, carry_first_rounds) {
        uint unit = opaque(carry_first_unit(round));
        Elem u[carry_first_radix];
        EACH(j, carry_first_radix) u[j] = one();
        if (carry_first_busy(round)) EACH(j, carry_first_radix) u[j] = load(job.data, column_element(tile, unit, j));
        if (round == 0) fetch_columns(job, space, tile);
        if (carry_first_busy(round)) carry_first_inward(u, space.tables.in, round, 0);
        carry_first_keep(u, v, round);
    }
    carry_first_descend(v, space.shelf, space.tables.in);
}

FN void store_tile(Elem *v, CarryJob job, CarrySpace space, uint tile) {
    carry_first_ascend(v, space.shelf, space.tables.out);
    EACH_ROUND(round, carry_first_rounds) {
        if (!carry_first_busy(round)) continue;
        uint unit = opaque(carry_first_unit(round));
        Elem u[carry_first_radix];
        carry_first_take(u, v, round);
        carry_first_outward(u, space.tables.out, round, 0);
        EACH(j, carry_first_radix) store(job.data, column_element(tile, unit, j), u[j]);
    }
}

// The way out begins with the lines that no incoming carry reaches, which gives a neighbour time to post its own.
FN void start_runs(Elem *u, const Runs *runs, Weights forward) {
    EACH(i, CARRY_LINES - 1) {
        weigh_line(u, runs, i + 1, forward);
        carry_last_line_dft(u, i + 1, false);
    }
}

FN void end_runs(Elem *u, Runs *runs, const Carry *incoming, Weights forward, Elem *v, Twiddles tables, int round) {
    absorb_carries(runs, incoming, forward);
    weigh_line(u, runs, 0, forward);
    carry_last_line_dft(u, 0, false);
    carry_last_untwiddle(u, tables, round, 0);
    carry_last_keep(u, v, round);
}

// Into one of ERROR_SLOTS, so that the work-items do not all queue for one address.
FN void report(CarryJob job, uint tile, Error worst) {
    union { Error all; uint lanes[LANES]; } errors = {worst};
    EACH(lane, LANES)
        atomic_max(job.worst_errors + ((tile * CARRY_GROUP + WORK_ITEM) * LANES + lane) % ERROR_SLOTS,
                   errors.lanes[lane]);
}

// Turns the words in a slot into a tile of the data.
FN void finish_tile(CarryJob job, CarrySpace space, uint tile, uint slot, uint slots, bool wait) {
    fetch_columns(job, space, tile);
    sync_group();
    Elem v[CARRY_HELD];
    EACH_ROUND(round, carry_last_rounds) {
        if (!carry_last_busy(round)) continue;
        uint unit = opaque(carry_last_unit(round));
        Weights forward = weights_of(job, space, tile, unit, true);
        Runs runs;
        Elem u[carry_last_values];
        Carry incoming[carry_last_radix];
        load_runs(job.words, slot, &runs, forward, unit);
        start_runs(u, &runs, forward);
        receive_carries(incoming, job.carries, slot, slots, unit, job.previous_places, wait);
        end_runs(u, &runs, incoming, forward, v, space.tables.out, round);
    }
    store_tile(v, job, space, tile);
}

// Takes the `walk` tiles of a slot through the pass. Without `wait`, it leaves the first as words, and the last
// one's carries in their buffer.
FN void carry_tiles(CarryJob job, CarrySpace space, uint slot, int walk, bool wait, bool watch) {
#if NEAR_TABLES
    local Carry *handed_on = space.handed_on;
#else
    Carry handed_on[carry_last_rounds * carry_last_radix];
#endif
    LOOP for (int step = 0; step < walk; step++) {
        uint tile = slot * walk + step;
        bool set_aside = step == 0 && (walk > 1 || !wait);
        Elem v[CARRY_HELD];
        Error worst = 0;
        load_tile(v, job, space, tile);
        EACH_ROUND(round, carry_last_rounds) {
            if (!carry_last_busy(round)) continue;
            uint unit = opaque(carry_last_unit(round));
            Weights inverse = weights_of(job, space, tile, unit, false);
            Weights forward = weights_of(job, space, tile, unit, true);
            Runs runs;
            Elem u[carry_last_values];
            Carry incoming[carry_last_radix], outgoing[carry_last_radix];
            carry_last_take(u, v, round);
            carry_last_inward(u, space.tables.in, round, 0);
            // Two copies: the usual one does no work for the watch, and neither puts off sending its carries.
            if (watch || WATCH_IS_CHEAP) {
                carry_along(&runs, outgoing, u, inverse, true, &worst);
                if (step == walk - 1) send_carries(job.carries, slot, outgoing, unit, wait);
                subtract_bit(&runs, *space.target, forward, tile, unit);
            } else {
                carry_along(&runs, outgoing, u, inverse, false, &worst);
                if (step == walk - 1) send_carries(job.carries, slot, outgoing, unit, wait);
            }
            if (walk > 1) EACH_RUN(m) {
                size_t at = NEAR_TABLES ? place_of(unit, m) : round * carry_last_radix + m;
                if (step > 0) incoming[m] = handed_on[at];
                handed_on[at] = outgoing[m];
            }
            if (set_aside) {
                store_runs(job.words, slot, &runs, forward, unit);
                // Otherwise the compiler keeps the old values in registers, for a use that never comes.
                if (LANES == 1) EACH(i, carry_last_values) v[carry_last_index(round, i)] = one();
            } else {
                start_runs(u, &runs, forward);
                if (walk == 1)
                    receive_carries(incoming, job.carries, slot, CARRY_GROUPS, unit, job.previous_places, true);
                end_runs(u, &runs, incoming, forward, v, space.tables.out, round);
            }
        }
        if (watch) report(job, tile, worst);
        if (!set_aside) store_tile(v, job, space, tile);
        else if (walk > 1) sync_group();
    }
    if (wait && walk > 1) finish_tile(job, space, slot * walk, slot, CARRY_GROUPS, true);
}

#define CARRY_PARAMETERS \
    global Elem *data, global const Root *roots_in, global const Root *roots_out, global const Row *rows, \
    global const Column *columns, global const uint *previous_places, global StoredWord *words, global Carry *carries, \
    global uint *worst_errors
#define CARRY_JOB \
    ((CarryJob){data, {roots_in, roots_out}, rows, columns, previous_places, words, carries, worst_errors})

// With `watch`, it also subtracts the bit that `target` names, if any.
KERNEL(CARRY_GROUP) carry_pass(CARRY_PARAMETERS, uint watch, uint2 target) {
    WORKSPACE(workspace, CARRY_SHELF, CARRY_NEAR);
    CARRY_SPACE(space, CARRY_JOB, workspace);
    if (WORK_ITEM == 0) *space.target = target;
    carry_tiles(CARRY_JOB, space, get_group_id(0), WALK, WAITS, watch);
}

// Every tile to words and carries; the data stays as it is.
KERNEL(CARRY_GROUP) to_words(CARRY_PARAMETERS) {
    WORKSPACE(workspace, CARRY_SHELF, CARRY_NEAR);
    CARRY_SPACE(space, CARRY_JOB, workspace);
    if (WORK_ITEM == 0) *space.target = NO_TARGET;
    carry_tiles(CARRY_JOB, space, get_group_id(0), 1, false, true);
}

// Words and carries to every `walk`-th tile.
KERNEL(CARRY_GROUP) from_words(CARRY_PARAMETERS, uint walk) {
    WORKSPACE(workspace, CARRY_SHELF, CARRY_NEAR);
    CARRY_SPACE(space, CARRY_JOB, workspace);
    finish_tile(CARRY_JOB, space, get_group_id(0) * walk, get_group_id(0), get_num_groups(0), false);
}
