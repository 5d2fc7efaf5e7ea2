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
    global const Row *inverse_rows, *forward_rows;
    global const Column *inverse_columns, *forward_columns;
    global const uint *previous_places;
    global StoredWord *words;
    global Carry *carries;
    global uint *worst_error;
} CarryJob;

FN Weights inverse_weights(CarryJob job, uint tile) { return (Weights){job.inverse_rows, job.inverse_columns + tile * RUN}; }
FN Weights forward_weights(CarryJob job, uint tile) { return (Weights){job.forward_rows, job.forward_columns + tile * RUN}; }

// Every tile has the same twiddles. The barrier of the first exchange comes before their first use.
typedef struct {
    local Slice *shelf;
    TwoWays tables;
} CarrySpace;

FN CarrySpace carry_space(CarryJob job, Workspace space) {
    return (CarrySpace){space.shelf, fetch_twiddles(job.roots, CARRY_ROOTS, 0, CARRY_OWN, space.near, CARRY_GROUP)};
}

FN size_t column_element(uint tile, uint unit, int j) {
    size_t start = row_offset(unit / CARRY_LINES) + column_offset(tile * CARRY_LINES + unit % CARRY_LINES);
    return start + j * row_offset(carry_first_units / CARRY_LINES);
}

// When FOLD_ROWS is set, each row is stored beside its mirror, which doubles the runs of both passes.
// The mirrors of one butterfly's rows are another's in reverse order.
FN void unfold(Elem *u, uint unit) {
    if (!FOLD_ROWS) return;
    bool mirror = unit / CARRY_LINES % 2;
    EACH(j, carry_first_radix / 2) {
        Elem low = u[j], high = u[carry_first_radix - 1 - j];
        u[j] = choose(mirror, high, low);
        u[carry_first_radix - 1 - j] = choose(mirror, low, high);
    }
}

#if AHEAD
FN local Elem *carry_waiting(local Slice *shelf, int round, int j) {
    if (AHEAD == 2) return (local Elem *)shelf + carry_first_position(round, j);
    return (local Elem *)(shelf + CARRY_SHELF) + j * carry_first_units + carry_first_unit(round);
}
FN void fetch_columns(CarryJob job, CarrySpace space, uint tile) {
    EACH(round, carry_first_rounds) if (carry_first_busy(round)) EACH(j, carry_first_radix)
        copy_later(carry_waiting(space.shelf, round, j), job.data + column_element(tile, carry_first_unit(round), j));
}
#endif

// Leaves the inputs of the last stage in v.
FN void load_columns(Elem *v, CarryJob job, CarrySpace space, uint tile, bool more) {
#if AHEAD
    await_copies();
#endif
    EACH_ROUND(round, carry_first_rounds) {
        if (!carry_first_busy(round)) continue;
        uint unit = opaque(carry_first_unit(round));
        Elem u[carry_first_radix];
#if AHEAD
        EACH(j, carry_first_radix) u[j] = *carry_waiting(space.shelf, round, j);
#else
        EACH(j, carry_first_radix) u[j] = load(job.data, column_element(tile, unit, j));
#endif
#if FAR
        if (WALK > 1 ? more : tile + FAR < CARRY_TILES) EACH(j, carry_first_radix) prefetch_far(job.data + column_element(tile + (WALK > 1 ? 1 : FAR), unit, j));
#endif
        unfold(u, unit);
        carry_first_inward(u, space.tables.in, round, 0);
        carry_first_keep(u, v, round);
    }
#if AHEAD == 1
    if (more) fetch_columns(job, space, tile + 1);
#endif
    carry_first_descend(v, space.shelf, space.tables.in);
}

FN void store_columns(Elem *v, CarryJob job, CarrySpace space, uint tile, bool more) {
    carry_first_ascend(v, space.shelf, space.tables.out);
#if AHEAD == 2
    if (more) fetch_columns(job, space, tile + 1);
#endif
    EACH_ROUND(round, carry_first_rounds) {
        if (!carry_first_busy(round)) continue;
        uint unit = opaque(carry_first_unit(round));
        Elem u[carry_first_radix];
        carry_first_take(u, v, round);
        carry_first_outward(u, space.tables.out, round, 0);
        unfold(u, unit);
        EACH(j, carry_first_radix) store(job.data, column_element(tile, unit, j), u[j]);
    }
}

// The last stage on the way in, and the carry along each run.
FN void make_runs(Runs *runs, Carry *outgoing, const Elem *v, CarryJob job, CarrySpace space, uint tile, int round, bool watch, Error *worst) {
    Elem u[carry_last_values];
    carry_last_take(u, v, round);
    carry_last_inward(u, space.tables.in, round, 0);
    // Two copies, so that the usual one does no work for the watch.
    if (watch) carry_along(runs, outgoing, u, inverse_weights(job, tile), opaque(carry_last_unit(round)), true, worst);
    else carry_along(runs, outgoing, u, inverse_weights(job, tile), opaque(carry_last_unit(round)), false, worst);
}

// The incoming carries, and the last stage on the way out.
FN void use_runs(Runs *runs, const Carry *incoming, Elem *v, CarryJob job, CarrySpace space, uint tile, int round) {
    Elem u[carry_last_values];
    weigh_runs(u, runs, incoming, forward_weights(job, tile), opaque(carry_last_unit(round)));
    carry_last_outward(u, space.tables.out, round, 0);
    carry_last_keep(u, v, round);
}

FN void report(CarryJob job, Error worst) {
    union { Error all; uint lanes[LANES]; } errors = {worst};
    EACH(lane, LANES) if (errors.lanes[lane] > *job.worst_error) atomic_max(job.worst_error, errors.lanes[lane]);
}

// Turns the words in this group's slot into a tile of the data.
FN void finish_tile(CarryJob job, CarrySpace space, uint tile, uint slots, bool wait) {
    uint slot = get_group_id(0);
    Elem v[CARRY_HELD];
    EACH_ROUND(round, carry_last_rounds) {
        if (!carry_last_busy(round)) continue;
        uint unit = opaque(carry_last_unit(round));
        Runs runs;
        Carry incoming[carry_last_radix];
        load_runs(job.words, slot, &runs, forward_weights(job, tile), unit);
#if WAITS
        if (wait) await_carries(incoming, job.carries, slot, slots, unit, job.previous_places);
#endif
        if (!wait) read_carries(incoming, job.carries, slot, slots, unit, job.previous_places);
        use_runs(&runs, incoming, v, job, space, tile, round);
    }
    store_columns(v, job, space, tile, false);
}

// Takes `walk` tiles through the pass. Without `wait`, the first is left as words, and the last one's carries in their buffer.
FN void carry_tiles(CarryJob job, CarrySpace space, int walk, bool wait, bool watch, uint2 target) {
    uint group = get_group_id(0);
    Carry handed_on[carry_last_rounds][carry_last_radix];
    Error worst = 0;
#if AHEAD
    fetch_columns(job, space, group * walk);
#endif
    _Pragma("nounroll") for (int step = 0; step < walk; step++) {
        uint tile = group * walk + step;
        bool set_aside = step == 0 && (walk > 1 || !wait), last = step == walk - 1;
        Elem v[CARRY_HELD];
        load_columns(v, job, space, tile, !last);
        EACH_ROUND(round, carry_last_rounds) {
            if (!carry_last_busy(round)) continue;
            uint unit = opaque(carry_last_unit(round));
            Runs runs;
            Carry incoming[carry_last_radix], outgoing[carry_last_radix];
            make_runs(&runs, outgoing, v, job, space, tile, round, watch, &worst);
            if (step > 0) EACH_RUN(m) incoming[m] = handed_on[round][m];
            EACH_RUN(m) handed_on[round][m] = outgoing[m];
            if (last && !wait) write_carries(job.carries, group, outgoing, unit);
#if WAITS
            if (last && wait) post_carries(job.carries, group, outgoing, unit);
#endif
            subtract_bit(&runs, target, inverse_weights(job, tile), tile, unit);
#if WAITS
            if (wait && walk == 1) await_carries(incoming, job.carries, group, CARRY_GROUPS, unit, job.previous_places);
#endif
            if (set_aside) {
                store_runs(job.words, group, &runs, inverse_weights(job, tile), unit);
                // Otherwise the compiler keeps the old values in registers, for a use that never comes.
                if (LANES == 1) EACH(i, carry_last_values) v[carry_last_index(round, i)] = one();
            } else {
                use_runs(&runs, incoming, v, job, space, tile, round);
            }
        }
        if (!set_aside) store_columns(v, job, space, tile, !last);
        else if (walk > 1) sync_group();
#if AHEAD == 2
        if (set_aside && !last) fetch_columns(job, space, tile + 1);
#endif
    }
    if (wait && walk > 1) {
        sync_group();
        finish_tile(job, space, group * walk, CARRY_GROUPS, true);
    }
    if (watch) report(job, worst);
}

#define CARRY_PARAMETERS \
    global Elem *data, global const Root *roots_in, global const Root *roots_out, \
    global const Row *inverse_rows, global const Row *forward_rows, \
    global const Column *inverse_columns, global const Column *forward_columns, \
    global const uint *previous_places, global StoredWord *words, global Carry *carries, global uint *worst_error
#define CARRY_JOB ((CarryJob){data, {roots_in, roots_out}, inverse_rows, forward_rows, inverse_columns, forward_columns, \
                              previous_places, words, carries, worst_error})

// Also subtracts the bit that `target` names, if any.
KERNEL(CARRY_GROUP) carry_pass(CARRY_PARAMETERS, uint watch, uint2 target) {
    WORKSPACE(space, CARRY_SHELF + CARRY_WAITING, CARRY_NEAR);
    carry_tiles(CARRY_JOB, carry_space(CARRY_JOB, space), WALK, WAITS, watch, target);
}

// Every tile to words and carries; the data stays as it is.
KERNEL(CARRY_GROUP) to_words(CARRY_PARAMETERS) {
    WORKSPACE(space, CARRY_SHELF + CARRY_WAITING, CARRY_NEAR);
    carry_tiles(CARRY_JOB, carry_space(CARRY_JOB, space), 1, false, true, NO_TARGET);
}

// Words and carries to every `walk`-th tile.
KERNEL(CARRY_GROUP) from_words(CARRY_PARAMETERS, uint walk) {
    WORKSPACE(space, CARRY_SHELF, CARRY_NEAR);
    CarrySpace ready = carry_space(CARRY_JOB, space);
    sync_twiddles();
    finish_tile(CARRY_JOB, ready, get_group_id(0) * walk, get_num_groups(0), false);
}
