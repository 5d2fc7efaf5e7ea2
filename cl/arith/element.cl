// The contract of an arithmetic. An element is a complex value in each of its PARTS, transformed side by side.
//
// A part, in parts/, supplies each type and function that is named after PARTS here, with its own name in front:
// add() calls fp_add() and m31_add(). A join, in joins/, supplies the words; see the end of this file.
//
// Residues are reduced only where they would overflow. Each part states its two ranges, reduced and lazy.
// A DFT takes reduced values and gives lazy ones; a product takes lazy values and gives reduced ones.

// PARTS(form, name) repeats one of these forms for each part.
#define FIELD(type, part) part##_##type part;
#define MEMBER(member, part) a.part.member,
#define NULLARY(function, part) part##_##function(),
#define UNARY(function, part) part##_##function(a.part),
#define BINARY(function, part) part##_##function(a.part, b.part),
#define TERNARY(function, part) part##_##function(a.part, b.part, c.part),
#define FLAGGED(function, part) part##_##function(a.part, wanted),

typedef struct { PARTS(FIELD, Scalar) } Scalar;
typedef struct { PARTS(FIELD, Elem) } Elem;  // each has Scalars `re` and `im`
typedef struct __attribute__((aligned(16 * LANES))) { PARTS(FIELD, Factor) } Factor;  // a multiplier
typedef struct __attribute__((aligned(16))) { PARTS(FIELD, Root) } Root;  // a Factor that all lanes share
typedef struct { PARTS(FIELD, Real) } Real;  // a constant of an odd butterfly
typedef struct { PARTS(FIELD, Turn) } Turn;  // a constant root of unity

#define COMPLEX(unused, part) {re.part, im.part},
FN Elem make_elem(Scalar re, Scalar im) { return (Elem){PARTS(COMPLEX, _)}; }
FN Scalar real_part(Elem a) { return (Scalar){PARTS(MEMBER, re)}; }
FN Scalar imaginary_part(Elem a) { return (Scalar){PARTS(MEMBER, im)}; }

// Reduced values are multipliers too.
FN Elem one(void) { return (Elem){PARTS(NULLARY, one)}; }
FN Factor as_factor(Elem a) { return (Factor){PARTS(UNARY, as_factor)}; }
FN Elem as_elem(Factor a) { return (Elem){PARTS(UNARY, as_elem)}; }
FN Factor spread(Root a) { return (Factor){PARTS(UNARY, spread)}; }

// Lazy to reduced.
FN Elem reduce(Elem a) { return (Elem){PARTS(UNARY, reduce)}; }
FN Elem mul(Elem a, Factor b) { return (Elem){PARTS(BINARY, mul)}; }
FN Elem mul_conjugate(Elem a, Factor b) { return (Elem){PARTS(BINARY, mul_conjugate)}; }

// From a sum of so many reduced values to no more than a sum of two, which a DFT of odd length takes too.
#define COUNTED(function, part) part##_##function(a.part, terms),
FN Elem partly_reduce(Elem a, int terms) { return (Elem){PARTS(COUNTED, partly_reduce)}; }

// These may be chained, up to a total of six reduced values.
FN Elem add(Elem a, Elem b) { return (Elem){PARTS(BINARY, add)}; }
FN Elem sub(Elem a, Elem b) { return (Elem){PARTS(BINARY, sub)}; }
FN Elem add_scaled(Elem a, Elem b, Real c) { return (Elem){PARTS(TERNARY, add_scaled)}; }  // a + bc

// Reduced to reduced. A square's value, and a product's first, may also be a sum of two.
FN Elem quarter(Elem a) { return (Elem){PARTS(UNARY, quarter)}; }
FN Elem conjugate_if(Elem a, bool wanted) { return (Elem){PARTS(FLAGGED, conjugate_if)}; }
FN Elem product(Elem a, Elem b) { return (Elem){PARTS(BINARY, product)}; }
FN Elem square(Elem a) { return (Elem){PARTS(UNARY, square)}; }
FN Elem square_less_product(Elem a, Elem b, Elem c) { return (Elem){PARTS(TERNARY, square_less_product)}; }  // a^2 - bc

// Times a constant root of unity: a sum of four to reduced.
FN Elem turned(Elem a, Turn b) { return (Elem){PARTS(BINARY, turned)}; }

// (a, b) becomes (a + w b, a - w b), or the same with the conjugate of w. The first must be reduced.
#define TWIDDLED(function, part) part##_##function(&a->part, &b->part, w.part, conjugate);
FN void mul_butterfly(Elem *a, Elem *b, Factor w, bool conjugate) { PARTS(TWIDDLED, mul_butterfly) }

// The same for w = sine times the part's sine unit; see dft/odd.cl.
#define BY_SINE(function, part) part##_##function(&a->part, &b->part, sine.part);
FN void sine_butterfly(Elem *a, Elem *b, Real sine) { PARTS(BY_SINE, sine_butterfly) }

// The same for the k-th power of a root of order 4, 8 or 16; turns[k] holds that power, below a quarter turn.
// A DFT of reduced values stays lazy through all the orders in turn. Its results are lazy only if it `ends` here.
#define TURNED(function, part) part##_##function(&a->part, &b->part, angle, turns[angle.k].part);
FN void butterfly(Elem *a, Elem *b, int k, int order, constant Turn *turns, bool ends) {
    bool past_quarter = k > 0 && 4 * k >= order;
    Angle angle = {past_quarter ? k - order / 4 : k, order, past_quarter, ends};
    PARTS(TURNED, butterfly)
}

// A part also has a spare bit, for which it supplies the three functions at the top of persistent/phase.cl.

// A join turns the transform's outputs into words, and words into its inputs. A word's weight is its row's times its
// column's, halved where their fractions add up to a whole. The join supplies:
//
//   Word, RunningCarry, Error    a digit; the carry into the next; the worst round-off, which orders like a uint
//   RowWeights, ColumnWeights    with `fraction` in the first, and `room` and `bits` in the second
//   joined()                     the RowWeights of two distances together
//   with_row_weight()            any of a row's weight that goes with the twiddles; also factor_with_row_weight()
//   carry_word()                 unweights an output, and takes it through the carry chain times 1, 2 or 3
//   absorb()                     adds a carry to two words
//   weigh(), weigh_butterfly()   a word to a reduced input; the same, fused with a DFT's first sum and difference
//   carry_of(), running()        a RunningCarry to an Integer, and back
//   integer_of(), word_of()      the same for a Word
//   stashed(), unstashed()       a Word to a StoredWord in local memory, and back
