// The join of m61 and m31, by the Chinese remainder theorem. It follows integer_words.cl.

typedef uint Error;  // the magnitude of an output in units of M61, which overflows at 2^30

FN Word carry_word(Scalar value, RunningCarry *carry, RowWeights row, ColumnWeights column, ColumnWeights next,
                   int multiplier, bool watch, Error *worst) {
    long big = UNWEIGHED(m61);
    // The output is big + M61 * high, and 1 / M61 = -2 (mod M31).
    uint residue = rotate31(sub31(halve31(2 * big), UNWEIGHED(m31)), 1);
    int high = residue > M31 / 2 ? (int)(residue - M31) : (int)residue;
    if (watch) *worst = max(*worst, abs(high));
    int bits = word_bits(row, column, next);
    Word digit = split((big - high) * multiplier + *carry, bits, carry);
    *carry += (long)((ulong)((long)high * multiplier) << (61 - bits));
    return digit;
}
