// Template: the square pass in one MODE.

KERNEL(SQUARE_GROUP) NAME(global Elem *data, global const Root *roots_in, global const Root *roots_out,
                          global const TileRows *restrict tiles, global Elem *spectrum) {
    SquareArgs args = {data, {roots_in, roots_out}, tiles, spectrum};
    SQUARE_PASS(args, MODE);
}
