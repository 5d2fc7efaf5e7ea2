// The part `m61`: the field GF(q^2) for q = 2^61 - 1, in signed and lazily reduced longs.
//
// Ranges are in units of u = 2^60 + 2^34. A reduced value is within 1u of zero, and a lazy one within 6u.

#define M61 ((1L << 61) - 1)

typedef long m61_Scalar;
typedef struct { long re, im; } m61_Elem;

// A multiplier w, in the form that needs no carry chain: w = x + y * 2^30 and w * 2^32 = z + w * 2^30,
// with x and z within 2^29 and y and w within 2^30 + 2^5.
typedef int4 Limbs61;
typedef struct { Limbs61 re, im; } m61_Factor;
typedef m61_Factor m61_Root;
typedef m61_Factor m61_Turn;
typedef Limbs61 m61_Real;

// Lazy to reduced.
FN long reduce61(long a) {
    int wraps = ((int)(a >> 32) + (1 << 28)) >> 29;
    return as_long((int2)((int)a, mad_low(wraps, -(1 << 29), a >> 32))) + wraps;
}

// Times 2^bits, for bits from 0 to 60: a part from 0 to 2u, plus `a` over 2^(61 - bits). Lazy stays lazy.
FN long shift61(long a, int bits) { return (long)((ulong)a << bits & M61) + (a >> (61 - bits)); }

FN int2 split61(long reduced) {
    int low = (int)((uint)reduced << 2) >> 2;
    return (int2)(low, (int)((reduced - low) >> 30));
}

FN Limbs61 limbs61(long reduced) { return (int4)(split61(reduced), split61(reduce61(shift61(reduced, 32)))); }
FN long join61(Limbs61 w) { return mad_wide(w.y, 1 << 30, w.x); }

FN long accumulate61(long sum, long a, int x, int y) { return mad_wide(upper_half(a), y, mad_wide((int)a, x, sum)); }

// sum + a * 2^30, which adds at most 2u.
FN long raise61(long sum, long a) { return accumulate61(sum, a, 1 << 30, 2); }

// Products take lazy values and give reduced ones. Each term adds at most 3.5u to the sum of the upper
// limbs, and 1.75u to that of the lower.
FN long scale61(long a, Limbs61 w) {
    return reduce61(accumulate61(raise61(0, accumulate61(0, a, w.y, w.w)), a, w.x, w.z));
}

FN long dot61(long a, Limbs61 v, long b, Limbs61 w) {
    long upper = accumulate61(accumulate61(0, a, v.y, v.w), b, w.y, w.w);
    return reduce61(accumulate61(accumulate61(raise61(0, upper), a, v.x, v.z), b, w.x, w.z));
}

// Two values that are used once are not worth a Limbs61. With b = x + y * 2^30, b * 2^31 = y + 2x * 2^30.
// For `a` within 2u and b reduced, this adds about 2u to the lower sum and 3u to the upper.
FN long2 cross61(long2 sums, long a, long b) {
    int low = (int)a, high = 2 * upper_half(a);
    int2 w = split61(b);
    return (long2)(mad_wide(high, w.y, mad_wide(low, w.x, sums.x)),
                   mad_wide(high, 2 * w.x, mad_wide(low, w.y, sums.y)));
}

FN long total61(long2 sums) { return reduce61(raise61(sums.x, sums.y)); }

FN m61_Elem m61_one(void) { return (m61_Elem){1, 0}; }
FN m61_Factor m61_as_factor(m61_Elem a) { return (m61_Factor){limbs61(a.re), limbs61(a.im)}; }
FN m61_Elem m61_as_elem(m61_Factor w) { return (m61_Elem){join61(w.re), join61(w.im)}; }
FN m61_Factor m61_spread(m61_Root w) { return w; }

FN m61_Elem m61_reduce(m61_Elem a) { return (m61_Elem){reduce61(a.re), reduce61(a.im)}; }
FN m61_Elem m61_partly_reduce(m61_Elem a, int terms) { return m61_reduce(a); }
FN m61_Elem m61_add(m61_Elem a, m61_Elem b) { return (m61_Elem){a.re + b.re, a.im + b.im}; }
FN m61_Elem m61_sub(m61_Elem a, m61_Elem b) { return (m61_Elem){a.re - b.re, a.im - b.im}; }
FN m61_Elem m61_quarter(m61_Elem a) { return m61_reduce((m61_Elem){shift61(a.re, 59), shift61(a.im, 59)}); }
FN m61_Elem m61_conjugate_if(m61_Elem a, bool wanted) { return (m61_Elem){a.re, wanted ? -a.im : a.im}; }

FN m61_Elem m61_mul(m61_Elem a, m61_Factor w) {
    return (m61_Elem){dot61(a.re, w.re, -a.im, w.im), dot61(a.re, w.im, a.im, w.re)};
}

FN m61_Elem m61_mul_conjugate(m61_Elem a, m61_Factor w) {
    return (m61_Elem){dot61(a.re, w.re, a.im, w.im), dot61(-a.re, w.im, a.im, w.re)};
}

FN m61_Elem m61_product(m61_Elem a, m61_Elem b) {
    return (m61_Elem){total61(cross61(cross61(0, a.re, b.re), -a.im, b.im)),
                      total61(cross61(cross61(0, a.re, b.im), a.im, b.re))};
}

FN m61_Elem m61_square_minus(m61_Elem a, m61_Elem c) {
    return (m61_Elem){total61(cross61((long2)(-c.re, 0), a.re + a.im, reduce61(a.re - a.im))),
                      total61(cross61((long2)(-c.im, 0), 2 * a.re, a.im))};
}
FN m61_Elem m61_square(m61_Elem a) { return m61_square_minus(m61_reduce(a), (m61_Elem){0, 0}); }
FN m61_Elem m61_square_less_product(m61_Elem a, m61_Elem b, m61_Elem c) {
    return m61_square_minus(a, m61_product(b, c));
}
FN m61_Elem m61_turned(m61_Elem a, m61_Turn turn) { return m61_mul(a, turn); }

FN m61_Elem m61_scaled(m61_Elem a, m61_Real c) { return (m61_Elem){scale61(a.re, c), scale61(a.im, c)}; }
FN m61_Elem m61_add_scaled(m61_Elem sum, m61_Elem a, m61_Real c) { return m61_add(sum, m61_scaled(a, c)); }

// (a, b) becomes (a + odd, a - odd).
FN void m61_plain_butterfly(m61_Elem *a, m61_Elem *b, m61_Elem odd) {
    *b = m61_sub(*a, odd);
    *a = m61_add(*a, odd);
}

FN void m61_mul_butterfly(m61_Elem *a, m61_Elem *b, m61_Factor w, bool conjugate) {
    m61_plain_butterfly(a, b, conjugate ? m61_mul_conjugate(*b, w) : m61_mul(*b, w));
}

// Roots of odd order are real, so the sine unit is 1.
FN void m61_sine_butterfly(m61_Elem *a, m61_Elem *b, m61_Real sine) {
    m61_plain_butterfly(a, b, m61_scaled(*b, sine));
}

// Times the eighth root of unity, 2^30 (1 - i). Lazy to within 2u.
FN m61_Elem m61_eighth_turn(m61_Elem a) {
    long re = shift61(a.re, 30), im = shift61(a.im, 30);
    return (m61_Elem){re + im - M61, im - re};
}

// From reduced values, orders 2, 4, 8 and 16 in turn reach 2u, 4u, 6u and 6u.
FN void m61_butterfly(m61_Elem *a, m61_Elem *b, Angle angle, m61_Turn turn) {
    m61_Elem odd = *b;
    if (angle.k == 0 || is_eighth(angle)) {
        if (angle.k > 0) odd = m61_eighth_turn(odd);
        if (angle.order > (angle.k > 0 ? 8 : 4)) odd = m61_reduce(odd);
    } else {
        *a = m61_reduce(*a);
        odd = m61_mul(odd, turn);
    }
    m61_plain_butterfly(a, b, angle.past_quarter ? (m61_Elem){odd.im, -odd.re} : odd);
}

// Without a phase bit, a reduced value's two top bits are equal.
FN m61_Elem m61_with_phase(m61_Elem a, bool phase) { return (m61_Elem){a.re, a.im ^ (long)phase << 62}; }
FN m61_Elem m61_without_phase(m61_Elem a) { return m61_with_phase(a, true); }
FN bool m61_has_phase(m61_Elem a, bool wanted) {
    uint high = a.im >> 32;
    return (high ^ high << 1) >> 31 == wanted;
}

// For joins/integer_words.cl. Weights are rotations, as in m31.cl.
typedef int m61_RowWeight;
typedef int m61_ColumnWeight;

FN int m61_row_product(int a, int b, int wholes, bool inverse) {
    return (uint)(a + b + 61 + (inverse ? wholes : -wholes)) % 61;
}
#define m61_with_row_weight(a, rotation) (a)  // an Elem or a Factor, which differ only in this part

FN long m61_weigh(long word, int row, int column, int halved) {
    return reduce61(shift61(word, wrapped(row + column - halved, 61)));
}

FN void m61_weigh_butterfly(long *a, long *b, long word, int row, int column, int halved) {
    long odd = m61_weigh(word, row, column, halved);
    *b = *a - odd;
    *a += odd;
}

// Lazy to reduced.
FN long m61_unweigh(long a, int row, int column, int halved) { return m61_weigh(a, row, column, -halved); }
