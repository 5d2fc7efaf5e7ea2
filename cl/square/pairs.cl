// The products of a real sequence's transform, point by point.

// With Z and Z' a frequency and its conjugated mirror, r its root of unity, and D = Z - Z', the square of the
// real sequence has Z^2 - (1 + r) / 4 * D^2 there, and the same with Z' at the mirror.
FN void square_pair(Elem *pair, Elem mix) {
    Elem difference_squared = square(sub(pair[0], pair[1]));
    EACH(line, 2) pair[line] = square_less_product(pair[line], mix, difference_squared);
}

FN void multiply_pair(Elem *pair, const Elem *other, Elem mix) {
    Elem differences = product(sub(pair[0], pair[1]), reduce(sub(other[0], other[1])));
    Elem cross = product(mix, differences);
    EACH(line, 2) pair[line] = reduce(sub(product(pair[line], other[line]), cross));
}
