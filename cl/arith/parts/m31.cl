// The part `m31`: the field GF(q^2) for q = 2^31 - 1.
// A reduced value is from 0 to q, and a lazy one from -q to q. Only a DFT's last sums are left lazy.

#define M31 0x7fffffffu

typedef int m31_Scalar;
typedef struct __attribute__((aligned(8))) { int re, im; } m31_Elem;
// Multipliers are within q / 2 of zero, and doubled, so that bit 31 of a product falls between its two registers.
typedef m31_Elem m31_Factor;
typedef m31_Factor m31_Root;
typedef m31_Factor m31_Turn;
typedef int m31_Real;

// From the range 0 to 2q.
FN int reduce31(uint a) { return least(a, a - M31); }

FN int add31(int a, int b) { return reduce31((uint)a + b); }
FN int sub31(int a, int b) { return lifted(a - b, M31); }

// A reduced value times 2^bits, for bits from 0 to 30.
FN int rotate31(uint a, int bits) { return upper_shifted(a, 2 * a, bits) & M31; }

// Half of an even number whose upper 32 bits are reduced.
FN int fold31(uint upper, uint lower) { return reduce31(upper + (lower >> 1)); }

// Half of an even number within 2q^2 of zero.
FN int halve31(long doubled) { return fold31(lifted(doubled >> 32, M31), doubled); }

FN int dot31(int a, int v, int b, int w) { return halve31(mad_wide(a, v, mul_wide(b, w))); }

// Both reduced.
FN int product31(uint a, uint b) {
    ulong doubled = unsigned_mul_wide(a, 2 * b);
    return fold31(doubled >> 32, doubled);
}

FN int balanced_doubled31(uint a) { return 2 * (a + (a >> 30)); }

FN m31_Elem m31_one(void) { return (m31_Elem){1, 0}; }
FN m31_Elem m31_reduce(m31_Elem a) { return (m31_Elem){lifted(a.re, M31), lifted(a.im, M31)}; }
FN m31_Elem m31_partly_reduce(m31_Elem a, int terms) { return m31_reduce(a); }
FN m31_Factor m31_as_factor(m31_Elem a) { return (m31_Factor){balanced_doubled31(a.re), balanced_doubled31(a.im)}; }
FN m31_Elem m31_as_elem(m31_Factor w) { return m31_reduce((m31_Elem){w.re >> 1, w.im >> 1}); }
FN m31_Factor m31_spread(m31_Root w) { return w; }

FN m31_Elem m31_add(m31_Elem a, m31_Elem b) { return (m31_Elem){add31(a.re, b.re), add31(a.im, b.im)}; }
FN m31_Elem m31_sub(m31_Elem a, m31_Elem b) { return (m31_Elem){sub31(a.re, b.re), sub31(a.im, b.im)}; }
FN m31_Elem m31_quarter(m31_Elem a) { return (m31_Elem){rotate31(a.re, 29), rotate31(a.im, 29)}; }
FN m31_Elem m31_conjugate_if(m31_Elem a, bool wanted) { return (m31_Elem){a.re, a.im ^ (wanted ? M31 : 0)}; }

FN m31_Elem m31_mul(m31_Elem a, m31_Factor w) {
    return (m31_Elem){dot31(a.re, w.re, a.im, -w.im), dot31(a.re, w.im, a.im, w.re)};
}
FN m31_Elem m31_mul_conjugate(m31_Elem a, m31_Factor w) { return m31_mul(a, (m31_Factor){w.re, -w.im}); }
FN m31_Elem m31_product(m31_Elem a, m31_Elem b) { return m31_mul(b, m31_as_factor(a)); }

FN m31_Elem m31_square(m31_Elem a) {
    return (m31_Elem){product31(add31(a.re, a.im), sub31(a.re, a.im)), product31(add31(a.re, a.re), a.im)};
}
FN m31_Elem m31_square_less_product(m31_Elem a, m31_Elem b, m31_Elem c) {
    return m31_sub(m31_square(a), m31_product(b, c));
}
FN m31_Elem m31_turned(m31_Elem a, m31_Turn turn) { return m31_mul(a, turn); }

FN m31_Elem m31_scaled(m31_Elem a, m31_Real c) {
    return (m31_Elem){halve31(mul_wide(a.re, c)), halve31(mul_wide(a.im, c))};
}
FN m31_Elem m31_add_scaled(m31_Elem sum, m31_Elem a, m31_Real c) { return m31_add(sum, m31_scaled(a, c)); }

// (a, b) becomes (a + odd, a - odd).
FN void m31_spread_apart(int *a, int *b, int odd, bool lazy) {
    *b = lazy ? *a - odd : sub31(*a, odd);
    *a = lazy ? (int)(*a - M31) + odd : add31(*a, odd);
}

FN void m31_plain_butterfly(m31_Elem *a, m31_Elem *b, m31_Elem odd, bool lazy) {
    m31_spread_apart(&a->re, &b->re, odd.re, lazy);
    m31_spread_apart(&a->im, &b->im, odd.im, lazy);
}

FN void m31_mul_butterfly(m31_Elem *a, m31_Elem *b, m31_Factor w, bool conjugate) {
    m31_plain_butterfly(a, b, conjugate ? m31_mul_conjugate(*b, w) : m31_mul(*b, w), false);
}

// Roots of odd order are real, so the sine unit is 1.
FN void m31_sine_butterfly(m31_Elem *a, m31_Elem *b, m31_Real sine) {
    m31_plain_butterfly(a, b, m31_scaled(*b, sine), false);
}

// The eighth root of unity is 2^15 (1 - i).
FN void m31_butterfly(m31_Elem *a, m31_Elem *b, Angle angle, m31_Turn turn) {
    m31_Elem odd = *b;
    if (is_eighth(angle)) odd = (m31_Elem){rotate31(add31(odd.re, odd.im), 15), rotate31(sub31(odd.im, odd.re), 15)};
    else if (angle.k > 0) odd = m31_mul(odd, turn);
    // Times -i, without negating: add and subtract the swapped parts, and cross the imaginary results.
    m31_plain_butterfly(a, b, angle.past_quarter ? (m31_Elem){odd.im, odd.re} : odd, angle.ends);
    int sum = a->im;
    if (angle.past_quarter) a->im = b->im, b->im = sum;
}

FN m31_Elem m31_with_phase(m31_Elem a, bool phase) { return (m31_Elem){a.re, (a.im & M31) | (uint)phase << 31}; }
FN m31_Elem m31_without_phase(m31_Elem a) { return m31_with_phase(a, false); }
FN bool m31_has_phase(m31_Elem a, bool wanted) { return (uint)a.im >> 31 == wanted; }

// For joins/integer_words.cl. Two is a root of unity, so a weight is a rotation, and one applies both its factors.
// A column's forward rotation is from 1 to 31, which leaves room for halving.
typedef int m31_RowWeight;
typedef int m31_ColumnWeight;

FN int m31_row_product(int a, int b, int wholes, bool inverse) {
    return (uint)(a + b + 31 + (inverse ? wholes : -wholes)) % 31;
}
FN m31_Elem m31_with_row_weight(m31_Elem a, int rotation) { return a; }

FN int m31_weigh(StoredWord word, int row, int column, int halved) {
    int residue = lifted(word, M31);
    if (sizeof(word) > 4) residue = add31(word & M31, lifted(word >> 31, M31));
    return rotate31(residue, wrapped(row + column - halved, 31));
}

FN void m31_weigh_butterfly(int *a, int *b, StoredWord word, int row, int column, int halved) {
    m31_spread_apart(a, b, m31_weigh(word, row, column, halved), false);
}

// Lazy to reduced.
FN int m31_unweigh(int a, int row, int column, int halved) {
    return rotate31(lifted(a, M31), wrapped(row + column + halved, 31));
}
