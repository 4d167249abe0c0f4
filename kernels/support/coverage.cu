/* paint_coverage: an RGB picture of which elements a launch wrote.
 * A pixel of several channels shows its worst: SEVERAL writers first, and then NEVER.
 * Launch: a thread for each pixel, along x. */
#include "gridsh_elements.cuh"

enum { NEVER, ONCE, SEVERAL };

__global__ void paint_coverage(u8 *rgb, const u8 *coverage, const u8 *palette, u64 pixels,
                               u32 channels)
{
    u64 pixel = thread_x();
    if (pixel >= pixels)
        return;
    u32 worst = ONCE;
    for (u32 channel = 0; channel < channels && worst != SEVERAL; channel++) {
        u32 writers = coverage[pixel * channels + channel];
        worst = writers == ONCE ? worst : writers;
    }
    for (u32 primary = 0; primary < 3; primary++)
        rgb[3 * pixel + primary] = palette[3 * worst + primary];
}
