/* cpu_anim.h: a stand-in for the header of the book "CUDA by Example". It makes a few frames, and
 * shows the last. It follows cpu_bitmap.h. */
struct CPUAnimBitmap : CPUBitmap {
    enum { FRAMES = 3 };
    int width, height;

    CPUAnimBitmap(int columns, int rows, void *context = NULL)
        : CPUBitmap(columns, rows, context), width(columns), height(rows)
    {
    }

    void click_drag(void (*)(void *, int, int, int, int))
    {
    }

    void anim_and_exit(void (*draw)(void *, int), void (*clean_up)(void *))
    {
        for (int frame = 1; frame <= FRAMES; frame++)
            draw(dataBlock, frame);
        display_and_exit(clean_up);
    }
};
