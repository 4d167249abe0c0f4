/* scalar_loops relu|matmul N: the least time, in milliseconds, of a loop of kernels.cu in plain C.
 */
#include "base/clock.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { TILE = 16, ROUNDS = 5 };

/* A mask rather than a choice, which the compiler would make a branch. */
static void relu(float *out, const float *in, size_t n)
{
    for (size_t i = 0; i < n; i++) {
        unsigned bits;
        memcpy(&bits, &in[i], sizeof bits);
        bits &= -(unsigned)(in[i] > 0);
        memcpy(&out[i], &bits, sizeof bits);
    }
}

static void multiply_tiles(float sums[TILE][TILE], const float *a, const float *b, size_t n)
{
    float a_tile[TILE][TILE], b_tile[TILE][TILE];
    for (size_t y = 0; y < TILE; y++) {
        memcpy(a_tile[y], a + y * n, sizeof a_tile[y]);
        memcpy(b_tile[y], b + y * n, sizeof b_tile[y]);
    }
    for (size_t y = 0; y < TILE; y++) {
        for (size_t x = 0; x < TILE; x++) {
            float sum = sums[y][x];
            for (size_t k = 0; k < TILE; k++)
                sum += a_tile[y][k] * b_tile[k][x];
            sums[y][x] = sum;
        }
    }
}

static void matmul(float *out, const float *a, const float *b, size_t n)
{
    for (size_t row = 0; row < n; row += TILE) {
        for (size_t column = 0; column < n; column += TILE) {
            float sums[TILE][TILE] = {0};
            for (size_t start = 0; start < n; start += TILE)
                multiply_tiles(sums, a + row * n + start, b + start * n + column, n);
            for (size_t y = 0; y < TILE; y++)
                memcpy(out + (row + y) * n + column, sums[y], sizeof sums[y]);
        }
    }
}

int main(int argc, char **argv)
{
    size_t n = argc == 3 ? strtoul(argv[2], NULL, 10) : 0;
    int is_matmul = n && strcmp(argv[1], "matmul") == 0;
    size_t count = is_matmul ? n * n : n;
    float *a = n && n % TILE == 0 ? calloc(3 * count, sizeof *a) : NULL;
    if (!a) {
        fputs("usage: scalar_loops relu|matmul N, where N is a multiple of 16\n", stderr);
        return 2;
    }
    float *b = a + count, *out = b + count;
    for (size_t i = 0; i < 2 * count; i++)
        a[i] = (float)drand48() - 0.5F;

    double least = INFINITY;
    for (int round = 0; round < ROUNDS; round++) {
        double started = clock_seconds();
        if (is_matmul)
            matmul(out, a, b, n);
        else
            relu(out, a, n);
        /* The results count as used, so that the work is not optimised away. */
        __asm__ volatile("" : : "r"(out) : "memory");
        double seconds = clock_seconds() - started;
        least = seconds < least ? seconds : least;
    }
    printf("%f\n", least * 1e3);
    free(a);
    return 0;
}
