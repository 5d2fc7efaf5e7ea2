// Template: the DFT of RADIX = FIRST * SECOND values in registers. Coprime factors need no twiddles.

FN void JOIN(dft, RADIX)(Elem *v) {
    Elem grid[FIRST][SECOND];
    EACH(b, SECOND) {
        Elem line[FIRST];
        EACH(a, FIRST) line[a] = v[(a * SECOND + b * FIRST) % RADIX];
        JOIN(dft, FIRST)(line);
        EACH(a, FIRST) grid[a][b] = reduce(line[a]);
    }
    EACH(a, FIRST) JOIN(dft, SECOND)(grid[a]);
    EACH(k, RADIX) v[k] = grid[k % FIRST][k % SECOND];
}
