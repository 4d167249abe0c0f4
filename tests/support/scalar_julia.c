/* scalar_julia ROWS COLS: the Julia set's step counts from a plain loop, as text. The first line is
 * a comment with the loop's time in milliseconds. */
#include "base/clock.h"

#include <stdio.h>
#include <stdlib.h>

static int steps_survived(int x, int y, int width, int height)
{
    float half_width = (float)width / 2, half_height = (float)height / 2;
    float re = 1.5F * (half_width - (float)x) / half_width;
    float im = 1.5F * (half_height - (float)y) / half_height;
    int step = 0;
    for (; step < 200; step++) {
        float next = re * re - im * im - 0.8F;
        im = 2 * re * im + 0.156F;
        re = next;
        if (re * re + im * im > 1000)
            break;
    }
    return step;
}

int main(int argc, char **argv)
{
    int height = argc == 3 ? (int)strtol(argv[1], NULL, 10) : 0;
    int width = argc == 3 ? (int)strtol(argv[2], NULL, 10) : 0;
    int *counts = height > 0 && width > 0 ? calloc((size_t)width * height, sizeof *counts) : NULL;
    if (!counts) {
        fputs("usage: scalar_julia ROWS COLS\n", stderr);
        return 2;
    }

    double started = clock_seconds();
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++)
            counts[y * width + x] = steps_survived(x, y, width, height);
    printf("# %f\n", (clock_seconds() - started) * 1e3);

    for (int i = 0; i < width * height; i++)
        printf("%d%c", counts[i], (i + 1) % width ? ' ' : '\n');
    free(counts);
    return 0;
}
