// A cyclic convolution across LENGTH spectra. The transform is linear, so it is one for each bin: a pair of values
// as in multiply_pair(). A group takes BINS adjacent bins, whose values are its LINES lines.
//
// It transforms the taps along the lines and holds them in registers. Then it transforms the values, multiplies, and
// goes back through the same stages. Those have no inverse: going back is a second forward transform, so sum k ends at
// position -k, times LENGTH. convolution_stage.cl has the outer stages, and convolve.cl the last.

#define LINES (2 * BINS)
#define ABSENT UINT_MAX  // a spectrum that counts as 0, or that is not wanted

typedef struct {
    global Elem *banks[BANKS];
    global const Root *roots;  // of order LENGTH, and then 1 / LENGTH
    uint first_bin;
} Convolution;

// A CPU has a lone work-item. On a GPU, the gaps keep the last stage's accesses on separate banks.
typedef struct __attribute__((aligned(ELEMENT_BYTES == 16 ? 16 * LANES : 8))) { Elem value; } Cell;
#if LANES > 1
#define CELLS_SPACE private
#else
#define CELLS_SPACE local
#endif

FN uint cell_at(uint position, uint line) { return position * LINES + position / LAST_RADIX * GAP + line; }

// Where a spectrum has the line's value; see spectrum_element(). A last group may have bins to spare.
FN bool has_line(const Convolution *job, uint line) { return job->first_bin + line % BINS < ALL_BINS; }

FN uint line_element(const Convolution *job, uint line) {
    uint bin = min(job->first_bin + line % BINS, ALL_BINS - 1u);
    return (bin / BIN_ROW * 2 + line / BINS) * BIN_ROW + bin % BIN_ROW;
}

// An entry in a table of spectra is a bank, plus BANKS times the index in that.
FN global Elem *listed(const Convolution *job, uint entry) {
    return spectrum_in(job->banks[entry % BANKS], entry / BANKS);
}
