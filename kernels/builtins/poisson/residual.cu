/* residual: f + laplace(u), in f64, and the squares of its norm and of f's.
 * Launch: any grid of one or two dimensions.
 * Moves:  u and f once, and `residuals` if it is not null. */
#include "gridsh_reduce.cuh"

constexpr int ROWS = 4; /* builtins/poisson.lua has the same number */

struct Squares {
    f64 residual, source;

    __device__ static Squares merge(Squares a, Squares b)
    {
        return {a.residual + b.residual, a.source + b.source};
    }
};

/* The squares are those of the elements times `scale`. `residuals` has no padding. */
template <typename T>
__global__ void residual(Reply<Squares> *reply, Gathering<Squares> *gathering, f64 *residuals,
                         const T *__restrict__ u, u64 u_pitch, const T *__restrict__ f, u64 f_pitch,
                         u64 width, u64 height, f64 inverse_h2, f64 scale)
{
    /* An index of -1 wraps round, and so is outside too. */
    auto at = [=](const T *array, u64 pitch, u64 x, u64 y) -> f64 {
        return x < width && y < height ? row_of(array, pitch, y)[x] : 0;
    };
    Squares squares = {};
    for (u64 top = thread_y() * ROWS; top < height; top += threads_along_y() * ROWS) {
        for (u64 x = thread_x(); x < width; x += threads_along_x()) {
            f64 column[1 + ROWS + 1], left[ROWS], right[ROWS], source[ROWS];
            for (int row = 0; row < 1 + ROWS + 1; row++)
                column[row] = at(u, u_pitch, x, top + row - 1);
            for (int row = 0; row < ROWS; row++) {
                left[row] = at(u, u_pitch, x - 1, top + row);
                right[row] = at(u, u_pitch, x + 1, top + row);
                source[row] = at(f, f_pitch, x, top + row);
            }
#pragma unroll
            for (int row = 0; row < ROWS && top + row < height; row++) {
                /* Neighbours are close, so their differences are exact where their sum is not. */
                f64 centre = column[row + 1];
                f64 along_x = (left[row] - centre) + (right[row] - centre);
                f64 along_y = (column[row] - centre) + (column[row + 2] - centre);
                f64 error = fma(along_x + along_y, inverse_h2, source[row]);
                if (residuals)
                    residuals[(top + row) * width + x] = error;
                squares.residual = fma(error * scale, error * scale, squares.residual);
                squares.source = fma(source[row] * scale, source[row] * scale, squares.source);
            }
        }
    }
    store_grid_total(reply, gathering, squares, Squares::merge);
}
