/* cpu_bitmap.h: a stand-in for the header of the book "CUDA by Example". In place of opening a
 * window, gridsh draws the bitmap in the terminal and saves it. It follows errors.h. */
extern "C" void gridsh_show_bitmap(const unsigned char *pixels, int width, int height);

struct CPUBitmap {
    int x, y;
    void *dataBlock;
    unsigned char *pixels;

    CPUBitmap(int width, int height, void *context = NULL)
        : x(width), y(height), dataBlock(context), pixels(new unsigned char[4L * width * height]())
    {
    }
    ~CPUBitmap()
    {
        delete[] pixels;
    }

    unsigned char *get_ptr() const
    {
        return pixels;
    }
    long image_size() const
    {
        return 4L * x * y;
    }

    void display_and_exit(void (*clean_up)(void *) = NULL)
    {
        gridsh_show_bitmap(pixels, x, y);
        if (clean_up && dataBlock)
            clean_up(dataBlock);
        exit(EXIT_SUCCESS);
    }
};
