// Template: a DFT of RADIX = FIRST * SECOND; see whole.cl. Coprime factors need no twiddles.
// Input a * SECOND + b * FIRST is input a of line b. OVER_SECOND is the inverse of SECOND modulo FIRST.

FN int JOIN(minuend, RADIX)(int j) {
    int a = j * OVER_SECOND % FIRST;
    return (j + (JOIN(minuend, FIRST)(a) - a) * SECOND + RADIX) % RADIX;
}

FN void JOIN(finish_dft, RADIX)(Elem *v, bool ends) {
    Elem grid[FIRST][SECOND];
    EACH(b, SECOND) {
        Elem line[FIRST];
        EACH(a, FIRST) line[a] = v[(a * SECOND + b * FIRST) % RADIX];
        JOIN(finish_dft, FIRST)(line, true);
        EACH(a, FIRST) grid[a][b] = partly_reduce(line[a], FIRST);
    }
    EACH(a, FIRST) JOIN(dft, SECOND)(grid[a]);
    EACH(k, RADIX) v[k] = grid[k % FIRST][k % SECOND];
}
