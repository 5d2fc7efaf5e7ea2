// The join of a float and one or two residues. It follows integer_words.cl.
//
// The residues give an output's low bits exactly, and the float says how many times to add their modulus.
// The parts are fp, LOWEST, and q if it HAS_SECOND. The float's inverse weights divide by the moduli.

typedef uint Error;  // a float's magnitude: it orders like the float, with NaN on top

#define ROUNDER 0x1.8p23f  // its last bit is 1

// How many times `modulus` goes into the output beyond `residue`, which counts in the same unit.
FN int multiples(float value, float weight, int residue, int modulus, bool watch, Error *worst) {
    float known = residue * (-1.0f / modulus), rounded = fma(value, weight, known) + ROUNDER;
    // In this order, a value too large to have a fraction still shows an error.
    if (watch) *worst = max(*worst, as_uint(fabs(fma(value, weight, ROUNDER - rounded) + known)));
    return as_uint(rounded) - as_uint(ROUNDER);
}

#define RESIDUE(part) UNWEIGHED(part)  // this step expands LOWEST

FN Word carry_word(Scalar value, RunningCarry *carry, RowWeights row, ColumnWeights column, ColumnWeights next,
                   int multiplier, bool watch, Error *worst) {
    float weight = fp_doubled(column.inverse.fp, halved(row, column));
    int first = RESIDUE(LOWEST), bits = word_bits(row, column, next);
#if !HAS_SECOND
    int top = multiples(value.fp, weight, first, LOWEST_MODULUS, watch, worst);
    return split(mad_wide(top * multiplier, LOWEST_MODULUS, *carry + (long)first * multiplier), bits, carry);
#else
    // The output is first + LOWEST_MODULUS * (second + SECOND_MODULUS * top), as in Garner's algorithm.
    first -= first >> 30 ? LOWEST_MODULUS : 0;  // or the difference could overflow
    int second = q_scale(0, RESIDUE(q) - first, (q_Real)OVER_LOWEST_MODULUS);
    int top = multiples(value.fp, weight, second, SECOND_MODULUS, watch, worst);
    long quotient = mad_wide(top * multiplier, SECOND_MODULUS, second * multiplier);
    long low = mad_wide(quotient, LOWEST_MODULUS, *carry + (long)first * multiplier);
    long high = (long)upper_half(quotient) * LOWEST_MODULUS;
    // That is low + high * 2^32. Without its lowest FEWEST_BITS, which are all the digit's, it fits in a long.
    Word digit = balanced_digit(low + ((ulong)high << 32), bits);
    *carry = (((low >> FEWEST_BITS) + high * (1 << (32 - FEWEST_BITS))) >> ((bits - FEWEST_BITS) & 31)) + (digit < 0);
    return digit;
#endif
}
