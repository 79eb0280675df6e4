/* Copies the windows of an image into the rows of a matrix, with zeros for the padding.
 * TYPE; WIDTH. The layout's operands WINDOW_ROW and WINDOW_COLUMN give places in the image. */

KERNEL unfold(kernel_layout layout, window_params p, output out, input x)
{
    if (global_index() >= p.vectors)
        return;
    const offsets at = locate(&layout, global_index());
    uint8 bits = 0;
    if ((ulong)at.of[WINDOW_ROW] < p.size[0] && (ulong)at.of[WINDOW_COLUMN] < p.size[1])
        bits = load_bits(WIDTH, TYPE, x + at.of[1]);
    uint WORDS_IN(words, bits);
    store_words(words, WIDTH * size_of(TYPE), out + at.of[0]);
}
