// The part `q`: the field GF(Q^2) for a prime Q just under 2^28 that suits the transform's size.
// Half the size divides Q + 1, so conjugation inverts every root of unity, as it does for floats.
//
// Values are signed. A reduced one is within Q of zero, and a lazy one within 8Q. Multipliers are in Montgomery's
// form, times R = 2^32, and within 0.535 Q. A product of two values is therefore short by R, which the weights repay.

typedef int q_Scalar;
typedef struct __attribute__((aligned(8))) { int re, im; } q_Elem;
typedef q_Elem q_Factor;
typedef q_Factor q_Root;
typedef struct { int value, quotient; } q_Real;  // Shoup's form: within Q / 2, and that times R / Q
typedef struct { q_Real im, sum, difference; } q_Turn;  // the last two are re + im and re - im

// t / R, to within Q / 2 + |t| / R.
FN int q_over_r(long t) { return mad_wide((uint)t * MINUS_OVER_Q, Q, t) >> 32; }

// sum + a c, less Q times the whole of a quotient: `start` / R + a c / Q.
FN int q_scale_from(uint sum, long start, int a, q_Real c) {
    return sum + (uint)a * c.value - (uint)(mad_wide(a, c.quotient, start) >> 32) * Q;
}

// sum + a c; the product is within 0.75 Q for any `a`.
#define ROUNDING (1L << 31)
FN int q_scale(int sum, int a, q_Real c) { return q_scale_from(sum, ROUNDING, a, c); }

FN q_Elem q_add_scaled(q_Elem sum, q_Elem a, q_Real c) {
    return (q_Elem){q_scale(sum.re, a.re, c), q_scale(sum.im, a.im, c)};
}
FN q_Elem q_scaled(q_Elem a, q_Real c) { return q_add_scaled((q_Elem){0, 0}, a, c); }
FN q_Elem q_reduce(q_Elem a) { return q_scaled(a, (q_Real)REAL_ONE); }
FN q_Elem q_quarter(q_Elem a) { return q_scaled(a, (q_Real)REAL_QUARTER); }

FN q_Elem q_one(void) { return (q_Elem){R_MOD_Q, 0}; }
FN q_Factor q_as_factor(q_Elem a) { return a; }
FN q_Elem q_as_elem(q_Factor w) { return w; }
FN q_Factor q_spread(q_Root w) { return w; }

FN q_Elem q_add(q_Elem a, q_Elem b) { return (q_Elem){a.re + b.re, a.im + b.im}; }
FN q_Elem q_sub(q_Elem a, q_Elem b) { return (q_Elem){a.re - b.re, a.im - b.im}; }
FN q_Elem q_conjugate_if(q_Elem a, bool wanted) { return (q_Elem){a.re, a.im * (wanted ? -1 : 1)}; }

FN int q_times(int a, int b) { return q_over_r(mul_wide(a, b)); }
FN int q_dot(int a, int v, int b, int w) { return q_over_r(mad_wide(a, v, mul_wide(b, w))); }

FN q_Elem q_mul(q_Elem a, q_Factor w) {
    return (q_Elem){q_dot(a.re, w.re, a.im, -w.im), q_dot(a.re, w.im, a.im, w.re)};
}
FN q_Elem q_mul_conjugate(q_Elem a, q_Factor w) { return q_mul(a, (q_Factor){w.re, -w.im}); }
FN q_Elem q_product(q_Elem a, q_Elem b) { return q_mul(a, b); }

FN q_Elem q_square(q_Elem a) { return (q_Elem){q_times(a.re + a.im, a.re - a.im), q_times(2 * a.re, a.im)}; }

FN q_Elem q_square_less_product(q_Elem a, q_Elem b, q_Elem c) {
    long re = mad_wide(b.im, c.im, mul_wide(-b.re, c.re)), im = mad_wide(-b.im, c.re, mul_wide(-b.re, c.im));
    return (q_Elem){q_over_r(mad_wide(a.re + a.im, a.re - a.im, re)), q_over_r(mad_wide(2 * a.re, a.im, im))};
}

// Three products instead of four, in Shoup's form. The first is shared, and needs `a` within 4Q.
FN q_Elem q_turned(q_Elem a, q_Turn w) {
    int apart = a.re - a.im;
    uint shared = (uint)apart * w.im.value;
    long quotient = mad_wide(apart, w.im.quotient, ROUNDING);
    return (q_Elem){q_scale_from(shared, quotient, a.re, w.difference), q_scale_from(shared, quotient, a.im, w.sum)};
}

// Halves a range of `multiple` times Q, which is even. Once the offset has gone into a sum, it costs one instruction.
FN q_Elem q_narrowed(q_Elem a, int multiple) {
    uint range = multiple * Q;
    return (q_Elem){lifted(a.re, range) - range / 2, lifted(a.im, range) - range / 2};
}

FN q_Elem q_partly_reduce(q_Elem a, int terms) { return terms <= 2 ? a : terms <= 4 ? q_narrowed(a, 4) : q_reduce(a); }

// (a, b) becomes (a + odd, a - odd), or with `past_quarter` the same for -i times `odd`.
FN void q_plain_butterfly(q_Elem *a, q_Elem *b, q_Elem odd, bool past_quarter) {
    if (past_quarter) odd = (q_Elem){odd.im, -odd.re};
    *b = q_sub(*a, odd);
    *a = q_add(*a, odd);
}

FN void q_mul_butterfly(q_Elem *a, q_Elem *b, q_Factor w, bool conjugate) {
    q_plain_butterfly(a, b, conjugate ? q_mul_conjugate(*b, w) : q_mul(*b, w), false);
}

// The sine unit is -i.
FN void q_sine_butterfly(q_Elem *a, q_Elem *b, q_Real sine) {
    q_plain_butterfly(a, b, q_scaled(*b, sine), true);
}

// From reduced values, orders 2, 4 and 8 in turn reach 2Q, 4Q and 8Q, or 5Q after an eighth turn.
// The eighth root of unity is its imaginary part times i - 1. Only dft/split16.cl has a 16th.
FN void q_butterfly(q_Elem *a, q_Elem *b, Angle angle, q_Turn turn) {
    q_Elem odd = *b;
    if (angle.order == 16 && angle.k % 2 == 0) *a = q_narrowed(*a, 8), odd = q_narrowed(odd, 8);
    if (is_eighth(angle)) odd = q_scaled((q_Elem){-odd.re - odd.im, odd.re - odd.im}, turn.im);
    else if (angle.k > 0) odd = q_turned(odd, turn);
    q_plain_butterfly(a, b, odd, angle.past_quarter);
}

// Without a phase bit, a reduced value's two top bits are equal.
FN q_Elem q_with_phase(q_Elem a, bool phase) { return (q_Elem){a.re, a.im ^ phase << 30}; }
FN q_Elem q_without_phase(q_Elem a) { return q_with_phase(a, true); }
FN bool q_has_phase(q_Elem a, bool wanted) { return (a.im ^ (uint)a.im << 1) >> 31 == wanted; }

// For joins/integer_words.cl. A row's weight is a multiplier, and goes into the twiddles.
// Halving is dear, so forward weights are doubled where they should not be halved, and a column's
// forward weight is a quarter of the true one.
typedef int q_RowWeight;
typedef q_Real q_ColumnWeight;  // but for a long word's: the multipliers of its two halves

FN int q_row_product(int a, int b, int wholes, bool inverse) {
    return q_times(a * (inverse ? 1 + wholes : 2 - wholes), b);
}

FN q_Elem q_with_row_weight(q_Elem a, int weight) { return (q_Elem){q_times(a.re, weight), q_times(a.im, weight)}; }

FN int q_weigh(StoredWord word, int row, q_Real column, int halved) {
    word *= 2 - halved;
    if (sizeof(word) > 4) return q_dot(word, column.value, upper_half(word), column.quotient);
    return q_scale(0, word, column);
}

FN void q_weigh_butterfly(int *a, int *b, StoredWord word, int row, q_Real column, int halved) {
    int odd = q_weigh(word, row, column, halved);
    *b = *a - odd;
    *a += odd;
}

// To within 1.5 Q.
FN int q_unweigh(int a, int row, q_Real column, int halved) { return q_scale(0, a, column) * (1 + halved); }
