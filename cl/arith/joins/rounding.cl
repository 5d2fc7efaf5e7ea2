// The join of a lone double, which is rounded. Words and carries are doubles too.
//
// Instead of halving a weight, its word is held at half its value, on a grid of halves. The ratio of one word's
// place to the next then depends on the column alone.

typedef fp_Scalar Word;
typedef fp_Scalar RunningCarry;  // plus the next word's grid(), which rounds whatever is added to it
typedef WIDE(uint) Error;     // the high half of a double's magnitude: it orders like the double, with NaN on top

// The tails are the high halves of what rounding took from the weights.
typedef struct __attribute__((aligned(16 * LANES))) {
    fp_Scalar inverse, forward;
    WIDE(int) inverse_tail, forward_tail, fraction, unused;
} RowWeights;

typedef struct {
    double inverse, forward;
    int room, bits;               // the largest row fraction that does not complete a whole; to the next column
    double scale, inverse_scale;  // 2^bits and 2^-bits
} ColumnWeights;

FN WIDE(uint) high_half(fp_Scalar value) { return CONVERT(uint, BITS_AS(ulong, value) >> 32); }
FN fp_Scalar from_high_half(WIDE(int) high) { return BITS_AS(double, CONVERT(long, high) << 32); }

// With the tails, a product is rounded only once.
FN fp_Scalar weight_product(fp_Scalar a, WIDE(int) a_tail, fp_Scalar b, WIDE(int) b_tail, WIDE(int) doublings) {
    fp_Scalar tails = fma(a, from_high_half(b_tail), from_high_half(a_tail) * b);
    return fma(a, b, tails) * from_high_half((1023 + doublings) << 20);
}

// The RowWeights of two distances together, whose fractions add up to `wholes` and `fraction`.
FN RowWeights joined(RowWeights a, RowWeights b, WIDE(int) wholes, WIDE(int) fraction) {
    return (RowWeights){.inverse = weight_product(a.inverse, a.inverse_tail, b.inverse, b.inverse_tail, wholes),
                 .forward = weight_product(a.forward, a.forward_tail, b.forward, b.forward_tail, -wholes),
                 .fraction = fraction};
}

// 1.5 * 2^52, or half of it: the last bit of this double is the word's unit.
FN fp_Scalar grid(RowWeights row, ColumnWeights column) {
    return from_high_half(row.fraction > column.room ? (WIDE(int))0x43280000 : (WIDE(int))0x43380000);
}

FN Integer carry_of(RunningCarry carry, RowWeights row, ColumnWeights column) {
    return BITS_AS(long, carry) - BITS_AS(long, grid(row, column));
}

FN RunningCarry running(Integer carry, RowWeights row, ColumnWeights column) {
    return BITS_AS(double, BITS_AS(long, grid(row, column)) + carry);
}

FN Integer integer_of(Word word, RowWeights row, ColumnWeights column) {
    return carry_of(word + grid(row, column), row, column);
}

FN Word word_of(Integer value, RowWeights row, ColumnWeights column) {
    return running(value, row, column) - grid(row, column);
}

// A digit of 21 bits or fewer, even with another bit subtracted, lies wholly in the high half of its double.
FN StoredWord stashed(Word word) { return BITS_AS(int, high_half(word)); }
FN Word unstashed(StoredWord word) { return from_high_half(word); }

// Returns the balanced digit of `value`, and leaves the rest in `carry`.
FN Word split(Word value, RunningCarry *carry, RowWeights row, ColumnWeights column, ColumnWeights next) {
    *carry = fma(value, (fp_Scalar)column.inverse_scale, grid(row, next));
    return fma(grid(row, next) - *carry, (fp_Scalar)column.scale, value);
}

// A unit's words share their row's weight, so it goes into the twiddles, which are fewer, and the untwiddled values.
// What follows applies only the column's.
FN Elem with_row_weight(Elem a, RowWeights row, bool inverse) {
    return (Elem){fp_times(a.fp, inverse ? row.inverse : row.forward)};
}
FN Factor factor_with_row_weight(Factor w, RowWeights row, bool inverse) {
    return as_factor(with_row_weight(as_elem(w), row, inverse));
}

// Unweights and rounds one output of the transform, and takes it through the carry chain.
FN Word carry_word(Scalar value, RunningCarry *carry, RowWeights row, ColumnWeights column, ColumnWeights next,
                   int multiplier, bool watch, Error *worst) {
    // A multiplier comes after the rounding, or it would multiply the error. So does the carry, then.
    fp_Scalar start = MULTIPLIES ? grid(row, column) : *carry;
    fp_Scalar rounded = fma(value.fp, (fp_Scalar)column.inverse, start);
    if (watch) {
        fp_Scalar error = fma(value.fp, (fp_Scalar)column.inverse, start - rounded);
        // On the grid of halves, where the exponent of `rounded` is even, an error counts twice.
        Error doubling = ~high_half(rounded) & 1u << 20;
        *worst = max(*worst, (high_half(error) & 0x7fffffffu) + doubling);
    }
    Word whole = rounded - grid(row, column);
    if (MULTIPLIES) whole = fma(whole, (fp_Scalar)(double)multiplier, *carry - start);
    return split(whole, carry, row, column, next);
}

// Adds a carry to two words; the second may end slightly out of balance.
FN void absorb(Word *words, Integer incoming, RowWeights row, ColumnWeights column, ColumnWeights next) {
    RunningCarry carry;
    words[0] = split(words[0] + word_of(incoming, row, column), &carry, row, column, next);
    words[1] += carry - grid(row, next);
}

FN Scalar weigh(Word word, RowWeights row, ColumnWeights column) { return (Scalar){word * column.forward}; }

FN void weigh_butterfly(Scalar *a, Scalar *b, Word word, RowWeights row, ColumnWeights column) {
    b->fp = fma(-word, (fp_Scalar)column.forward, a->fp);
    a->fp = fma(word, (fp_Scalar)column.forward, a->fp);
}
