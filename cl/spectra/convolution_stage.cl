// Template: a stage of convolution.cl's transform, in place, whose butterflies' inputs lie STRIDE positions apart.
// The first stage goes between memory and the cells, by a table that has a spectrum for each position.

FN void STAGE(sweep)(CELLS_SPACE Cell *cells, const Convolution *job, global const uint *restrict table, bool inward) {
#ifndef NO_SWEEP_HINT  // from device/program.py
    LOOP
#endif
    for (uint unit = WORK_ITEM; unit < LENGTH / RADIX * LINES; unit += GROUP) {
        uint line = unit % LINES, offset = unit / LINES % STRIDE;
        uint position = unit / LINES / STRIDE * (STRIDE * RADIX) + offset, element = line_element(job, line);
        CELLS_SPACE Cell *own = cells + cell_at(position, line);
        Elem u[RADIX];
        if (IS_FIRST && inward) {
            // All the addresses first, so that the loads start together.
            uint entries[RADIX];
            global Elem *spectra[RADIX];
            EACH(j, RADIX) entries[j] = table[position + j * STRIDE];
            EACH(j, RADIX) spectra[j] = listed(job, entries[j]);
            EACH(j, RADIX) u[j] = entries[j] == ABSENT ? (Elem){0} : load(spectra[j], element);
        } else {
            EACH(j, RADIX) u[j] = own[cell_at(j * STRIDE, 0)].value;
        }

        if (inward) JOIN(dft, RADIX)(u);
        EACH(j, RADIX) {
            if (j > 0) u[j] = mul(u[j], spread(job->roots[offset * j * (LENGTH / STRIDE / RADIX)]));
            else if (inward) u[j] = reduce(u[j]);
        }
        if (!inward) JOIN(dft, RADIX)(u);

        EACH(j, RADIX) {
            if (inward || !IS_FIRST) {
                own[cell_at(j * STRIDE, 0)].value = inward ? u[j] : reduce(u[j]);
            } else {
                uint entry = table[position + j * STRIDE];
                if (entry != ABSENT && has_line(job, line)) store(listed(job, entry), element, reduce(u[j]));
            }
        }
    }
}

// From memory to this stage's outputs.
FN void STAGE(descend)(CELLS_SPACE Cell *cells, const Convolution *job, global const uint *restrict table) {
#if !IS_FIRST
    PREVIOUS(descend)(cells, job, table);
#endif
    STAGE(sweep)(cells, job, table, true);
    sync_group();
}

// And back.
FN void STAGE(ascend)(CELLS_SPACE Cell *cells, const Convolution *job, global const uint *restrict table) {
    sync_group();
    STAGE(sweep)(cells, job, table, false);
#if !IS_FIRST
    PREVIOUS(ascend)(cells, job, table);
#endif
}
