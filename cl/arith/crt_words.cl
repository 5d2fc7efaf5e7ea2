// Weights and carries for the exact arithmetic. Two is a root of unity in both fields, so a weight is a rotation.
// A word's weight is its row's times its column's, halved where their fractions add up to a whole.

#define WATCH_IS_CHEAP true  // cheaper than a second copy of the code

typedef long Word;
typedef long RunningCarry;
typedef uint Error;  // the magnitude of a convolution's output in units of M61, which overflows at 2^30

typedef struct { int big, small; } Shifts;

typedef struct __attribute__((aligned(16))) {
    Shifts inverse, forward;
    int no_tails[2], fraction, unused;
} Row;

typedef struct {
    Shifts inverse, forward;
    int room, bits;  // the largest row fraction that does not complete a whole; to the next column
    long no_scales[2];
} Column;

FN int halved(Row row, Column column) { return row.fraction > column.room; }

// From the range 0 to 2 * modulus - 1.
FN int wrap(uint shift, uint modulus) { return min(shift, shift - modulus); }

FN Shifts weight_product(Shifts a, Shifts b, int doublings) {
    return (Shifts){(uint)(a.big + b.big + 61 + doublings) % 61, (uint)(a.small + b.small + 31 + doublings) % 31};
}

// The Row of two distances together, whose fractions add up to `wholes` and `fraction`.
FN Row joined(Row a, Row b, int wholes, int fraction) {
    return (Row){.inverse = weight_product(a.inverse, b.inverse, wholes),
                 .forward = weight_product(a.forward, b.forward, -wholes),
                 .fraction = fraction};
}

FN Integer carry_of(RunningCarry carry, Row row, Column column) { return carry; }
FN RunningCarry running(Integer carry, Row row, Column column) { return carry; }
FN Integer integer_of(Word word, Row row, Column column) { return word; }
FN Word word_of(Integer value, Row row, Column column) { return value; }
FN StoredWord stashed(Word word) { return word; }
FN Word unstashed(StoredWord word) { return word; }

// Returns the balanced digit of low + high * 2^61, and leaves the rest in `carry`.
FN Word split(long low, int high, RunningCarry *carry, Row row, Column column, Column next) {
    int bits = column.bits + halved(row, column) - halved(row, next);
    Word digit = (long)((ulong)low << (64 - bits)) >> (64 - bits);
    *carry = ((low - digit) >> bits) + (long)((ulong)(long)high << (61 - bits));
    return digit;
}

// A single rotation applies both parts of a weight, so the twiddles take none.
FN Elem with_row_weight(Elem a, Row row, bool inverse) { return a; }
FN Factor factor_with_row_weight(Factor w, Row row, bool inverse) { return w; }

// Unweights one lazy output of the transform, joins its two residues, and takes it through the carry chain.
FN Word carry_word(Scalar value, RunningCarry *carry, Row row, Column column, Column next, bool watch, Error *worst) {
    int doubled = halved(row, column);
    long big = reduce61(shift61(value.big, wrap(row.inverse.big + column.inverse.big + doubled, 61)));
    uint small = rotate31(value.small, wrap(row.inverse.small + column.inverse.small + doubled, 31));

    // The output is big + M61 * high, and 1 / M61 = -2 (mod M31). The offset keeps fold31's input positive.
    uint residue = rotate31(sub31(fold31(2 * (big + ((long)M31 << 30))), small), 1);
    int high = residue > M31 / 2 ? (int)(residue - M31) : (int)residue;
    if (watch) *worst = max(*worst, abs(high));
    return split(big - high + *carry, high, carry, row, column, next);
}

// Adds a carry to two words; the second may end slightly out of balance.
FN void absorb(Word *words, Integer incoming, Row row, Column column, Column next) {
    RunningCarry carry;
    words[0] = split(words[0] + incoming, 0, &carry, row, column, next);
    words[1] += carry;
}

// Gives a reduced value. A column's forward shift is from 1 to the field's bits, which leaves room for halving.
FN Scalar weigh(Word word, Row row, Column column) {
    int halving = halved(row, column);
    long big = shift61(word, wrap(row.forward.big + column.forward.big - halving, 61));
    uint small = add31((uint)word & M31, sub31((uint)(word >> 31) + (1u << 30), 1u << 30));
    return (Scalar){reduce61(big), rotate31(small, wrap(row.forward.small + column.forward.small - halving, 31))};
}

// (a, b) becomes a plus and minus the weighed word.
FN void weigh_butterfly(Scalar *a, Scalar *b, Word word, Row row, Column column) {
    Scalar odd = weigh(word, row, column);
    *b = (Scalar){a->big - odd.big, sub31(a->small, odd.small)};
    *a = (Scalar){a->big + odd.big, add31(a->small, odd.small)};
}
