// Exact arithmetic in GF(M61^2) and GF(M31^2) side by side. "Reduced", "lazy" and u refer to the first: see gf61.cl.
// A DFT takes reduced values and gives lazy ones; a product takes lazy values and gives reduced ones.

typedef struct { long big; uint small; } Scalar;
typedef struct { Gf61 big; Gf31 small; } Elem;
typedef struct { Limbs61 re, im; Gf31 small, padding; } Factor;
typedef Factor Root;
typedef struct { Limbs61 big; uint small; } Real;
typedef Factor Turn;

FN Elem make_elem(Scalar re, Scalar im) { return (Elem){{re.big, im.big}, {re.small, im.small}}; }
FN Scalar real_part(Elem a) { return (Scalar){a.big.re, a.small.re}; }
FN Scalar imaginary_part(Elem a) { return (Scalar){a.big.im, a.small.im}; }

// Each field has its own plane of the buffer, which keeps the accesses aligned.
FN Elem load(global const Elem *data, size_t index) {
    long2 big = as_long2(stream_in16((global const ulong2 *)data + index));
    uint2 small = as_uint2(stream_in8((global const ulong *)data + 2 * PLANE + index));
    return (Elem){{big.x, big.y}, {small.x, small.y}};
}

FN void store(global Elem *data, size_t index, Elem a, bool pinned) {
    stream_out16((global ulong2 *)data + index, (ulong2)(a.big.re, a.big.im), pinned);
    stream_out8((global ulong *)data + 2 * PLANE + index, as_ulong((uint2)(a.small.re, a.small.im)));
}

FN ulong part_of(Elem a, int i) {
    return i == 0 ? a.big.re : i == 1 ? a.big.im : as_long((uint2)(a.small.re, a.small.im));
}

FN Elem with_part(Elem a, int i, ulong part) {
    if (i == 0) a.big.re = part;
    if (i == 1) a.big.im = part;
    if (i == 2) a.small = (Gf31){as_uint2(part).x, as_uint2(part).y};
    return a;
}

// For handover.cl, in both planes. Unstamped, a reduced value's two top bits are equal in one, and its top bit is 0
// in the other.
FN Elem stamped(Elem reduced, bool stamp) {
    reduced.big.im ^= (long)stamp << 62;
    reduced.small.im ^= (uint)stamp << 31;
    return reduced;
}
FN Elem unstamped(Elem a) { return stamped(a, true); }
FN bool has_stamp(Elem a, bool wanted) {
    uint high = a.big.im >> 32;
    return (high ^ high << 1) >> 31 == wanted && a.small.im >> 31 == wanted;
}

FN Factor as_factor(Elem reduced) {
    return (Factor){limbs61(reduced.big.re), limbs61(reduced.big.im), doubled31(reduced.small)};
}
FN Elem as_elem(Factor w) { return (Elem){{join61(w.re), join61(w.im)}, {w.small.re / 2, w.small.im / 2}}; }
FN Factor spread(Root w) { return w; }

FN Elem one(void) { return (Elem){{1, 0}, {1, 0}}; }
FN Elem reduce(Elem a) { return (Elem){{reduce61(a.big.re), reduce61(a.big.im)}, a.small}; }

FN Elem add(Elem a, Elem b) {
    return (Elem){{a.big.re + b.big.re, a.big.im + b.big.im},
                  {add31(a.small.re, b.small.re), add31(a.small.im, b.small.im)}};
}

FN Elem sub(Elem a, Elem b) {
    return (Elem){{a.big.re - b.big.re, a.big.im - b.big.im},
                  {sub31(a.small.re, b.small.re), sub31(a.small.im, b.small.im)}};
}

// Reduced to reduced.
FN Elem quarter(Elem a) {
    return reduce(
        (Elem){{shift61(a.big.re, 59), shift61(a.big.im, 59)}, {rotate31(a.small.re, 29), rotate31(a.small.im, 29)}});
}

FN Elem conjugate_if(Elem a, bool wanted) {
    return (Elem){{a.big.re, wanted ? -a.big.im : a.big.im}, {a.small.re, wanted ? negate31(a.small.im) : a.small.im}};
}

FN Elem mul(Elem a, Factor w) { return (Elem){mul61(a.big, w.re, w.im), mul31(a.small, w.small)}; }
FN Elem mul_conjugate(Elem a, Factor w) {
    return (Elem){mul_conjugate61(a.big, w.re, w.im), mul_conjugate31(a.small, w.small)};
}
FN Elem product(Elem within_2u, Elem reduced) {
    return (Elem){product61(within_2u.big, reduced.big), mul31(within_2u.small, doubled31(reduced.small))};
}

FN Elem square(Elem reduced) { return (Elem){square_plus61(reduced.big, (Gf61){0, 0}), square31(reduced.small)}; }

// Both reduced, to reduced.
FN Elem square_minus(Elem a, Elem c) {
    Gf31 small = square31(a.small);
    return (Elem){square_plus61(a.big, (Gf61){-c.big.re, -c.big.im}),
                  {sub31(small.re, c.small.re), sub31(small.im, c.small.im)}};
}

FN Elem scaled(Elem a, Real c) {
    return (Elem){{scale61(a.big.re, c.big), scale61(a.big.im, c.big)},
                  {scale31(a.small.re, c.small), scale31(a.small.im, c.small)}};
}

FN Elem add_scaled(Elem sum, Elem a, Real c) { return add(sum, scaled(a, c)); }

// (a, b) becomes (a + w b, a - w b), or the same with the conjugate of w. The first must be reduced.
FN void mul_butterfly(Elem *a, Elem *b, Factor w, bool conjugate) {
    Elem even = *a, odd = conjugate ? mul_conjugate(*b, w) : mul(*b, w);
    *a = add(even, odd);
    *b = sub(even, odd);
}

// (a, b) becomes (a + sine b, a - sine b): roots of odd order are real in both fields, so the sine unit is 1.
FN void sine_butterfly(Elem *a, Elem *b, Real sine) {
    Elem even = *a, odd = scaled(*b, sine);
    *a = add(even, odd);
    *b = sub(even, odd);
}

// (a, b) becomes (a + w^k b, a - w^k b), for w of an order that is a power of two up to 16; turns[k] holds w^k.
// From reduced values, orders 2, 4, 8 and 16 in turn reach 2u, 4u, 6u and 6u.
FN void butterfly(Elem *a, Elem *b, int k, int order, constant Turn *turns) {
    Elem even = *a, odd = *b;
    bool turned = k > 0 && 4 * k >= order;
    if (turned) k -= order / 4;
    if (k == 0 || 8 * k == order) {
        if (k > 0) odd = (Elem){eighth_turn61(odd.big), eighth_turn31(odd.small)};
        if (order > (k > 0 ? 8 : 4)) odd = reduce(odd);
    } else {
        even = reduce(even);
        odd = mul(odd, turns[k]);
    }
    if (turned) {
        // Times -i, without negating: add and subtract the swapped parts, and cross the imaginary results.
        Elem swapped = make_elem(imaginary_part(odd), real_part(odd));
        Elem sum = add(even, swapped), difference = sub(even, swapped);
        *a = make_elem(real_part(sum), imaginary_part(difference));
        *b = make_elem(real_part(difference), imaginary_part(sum));
    } else {
        *a = add(even, odd);
        *b = sub(even, odd);
    }
}
