// The kernel of convolution.cl, and its last stage. A unit of that has both lines of a bin.

#define LAST_ROUNDS (LENGTH / LAST_RADIX * BINS / GROUP)

FN CELLS_SPACE Cell *last_cells(CELLS_SPACE Cell *cells, int round, int line) {
    uint unit = WORK_ITEM + round * GROUP;
    return cells + cell_at(unit / BINS * LAST_RADIX, line * BINS + unit % BINS);
}

FN void last_inward(Elem *u, CELLS_SPACE const Cell *own) {
    EACH(j, LAST_RADIX) u[j] = own[j * LINES].value;
    JOIN(dft, LAST_RADIX)(u);
}

FN void multiply_unit(CELLS_SPACE Cell *cells, int round, Elem taps[2][LAST_RADIX], Elem mix) {
    Elem u[2][LAST_RADIX];
    EACH(line, 2) last_inward(u[line], last_cells(cells, round, line));
    EACH(k, LAST_RADIX) {
        Elem pair[2] = {reduce(u[0][k]), reduce(u[1][k])}, other[2] = {taps[0][k], taps[1][k]};
        multiply_pair(pair, other, mix);
        EACH(line, 2) u[line][k] = pair[line];
    }
    EACH(line, 2) {
        JOIN(dft, LAST_RADIX)(u[line]);
        EACH(j, LAST_RADIX) last_cells(cells, round, line)[j * LINES].value = reduce(u[line][j]);
    }
}

// `tables` lists the taps, the values and the sums. The first spectrum of the first bank holds each bin's mix.
KERNEL(GROUP) convolve(BANK_PARAMETERS, global const Root *roots, global const uint *tables, uint first_group) {
    CELLS_SPACE Cell cells[LENGTH * LINES + LENGTH / LAST_RADIX * GAP];
    Convolution job = {{BANK_NAMES}, roots, (first_group + get_group_id(0)) * BINS};
    if (job.first_bin >= ALL_BINS) return;

    Elem taps[LAST_ROUNDS][2][LAST_RADIX];
    outer_descend(cells, &job, tables);
    EACH_ROUND(round, LAST_ROUNDS) EACH(line, 2) {
        last_inward(taps[round][line], last_cells(cells, round, line));
        EACH(k, LAST_RADIX) taps[round][line][k] = mul(taps[round][line][k], spread(roots[LENGTH]));
    }
    sync_group();

    outer_descend(cells, &job, tables + LENGTH);
    EACH_ROUND(round, LAST_ROUNDS) {
        Elem mix = load(job.banks[0], line_element(&job, (WORK_ITEM + round * GROUP) % BINS));
        multiply_unit(cells, round, taps[round], mix);
    }
    outer_ascend(cells, &job, tables + 2 * LENGTH);
}
