// What the joins whose words are integers share. Each adds its Error and carry_word().
// Their parts supply the types and functions named after PARTS here, and a residue also its unweigh().

typedef StoredWord Word;
typedef long RunningCarry;

typedef struct { PARTS(FIELD, RowWeight) } RowWeight;
typedef struct { PARTS(FIELD, ColumnWeight) } ColumnWeight;

typedef struct __attribute__((aligned(16))) {
    RowWeight inverse, forward;
    int fraction;
} RowWeights;

typedef struct {
    ColumnWeight inverse, forward;
    int room, bits;  // the largest row fraction that does not complete a whole; to the next column
} ColumnWeights;

// A sign bit. Seen as a comparison, it would make each of its uses a selection.
FN int halved(RowWeights row, ColumnWeights column) { return upper_shifted(0, column.room - row.fraction, 1); }
FN int word_bits(RowWeights row, ColumnWeights column, ColumnWeights next) {
    return column.bits + halved(row, column) - halved(row, next);
}

#define ROW_PRODUCT(way, part) part##_row_product(a.way.part, b.way.part, wholes, is_##way),
FN RowWeights joined(RowWeights a, RowWeights b, int wholes, int fraction) {
    const bool is_inverse = true, is_forward = false;
    return (RowWeights){{PARTS(ROW_PRODUCT, inverse)}, {PARTS(ROW_PRODUCT, forward)}, fraction};
}

FN Elem with_row_weight(Elem a, RowWeights row, bool inverse) {
    RowWeight b = inverse ? row.inverse : row.forward;
    return (Elem){PARTS(BINARY, with_row_weight)};
}

FN Factor factor_with_row_weight(Factor a, RowWeights row, bool inverse) {
    RowWeight b = inverse ? row.inverse : row.forward;
    return (Factor){PARTS(BINARY, with_row_weight)};
}

#define WEIGHT(way, part) row.way.part, column.way.part, halved(row, column)
#define UNWEIGHED(part) part##_unweigh(value.part, WEIGHT(inverse, part))
#define WEIGHED(function, part) part##_##function(word, WEIGHT(forward, part)),
#define WEIGHED_INTO(function, part) part##_##function(&a->part, &b->part, word, WEIGHT(forward, part));

FN Scalar weigh(Word word, RowWeights row, ColumnWeights column) { return (Scalar){PARTS(WEIGHED, weigh)}; }

FN void weigh_butterfly(Scalar *a, Scalar *b, Word word, RowWeights row, ColumnWeights column) {
    PARTS(WEIGHED_INTO, weigh_butterfly)
}

FN Integer carry_of(RunningCarry carry, RowWeights row, ColumnWeights column) { return carry; }
FN RunningCarry running(Integer carry, RowWeights row, ColumnWeights column) { return carry; }
FN Integer integer_of(Word word, RowWeights row, ColumnWeights column) { return word; }
FN Word word_of(Integer value, RowWeights row, ColumnWeights column) { return value; }
FN StoredWord stashed(Word word) { return word; }
FN Word unstashed(StoredWord word) { return word; }

FN Word balanced_digit(long value, int bits) {
    return sizeof(Word) > 4 ? (long)((ulong)value << (64 - bits)) >> (64 - bits) : sign_extended(value, bits);
}

// Returns the balanced digit of `value`, and leaves the rest in `carry`.
FN Word split(long value, int bits, RunningCarry *carry) {
    Word digit = balanced_digit(value, bits);
    *carry = (value >> (bits & (8 * sizeof(Word) - 1))) + (digit < 0);
    return digit;
}

// The second word may end slightly out of balance.
FN void absorb(Word *words, Integer incoming, RowWeights row, ColumnWeights column, ColumnWeights next) {
    RunningCarry carry;
    words[0] = split(words[0] + incoming, word_bits(row, column, next), &carry);
    words[1] += carry;
}
