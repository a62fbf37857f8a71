"""The products that a sweep is made of, for a few rows of a matrix and a few vectors.

They are too thin for BLAS, which would first copy the matrix. They are taken in tiles that fill
the registers, so the lists of rows and of vectors are padded.
"""

from shrinkage.runtime.arrays import AnyArray
from shrinkage.runtime.jit import helper


@helper
def products(
    matrix: AnyArray,
    panel: AnyArray,
    size: int,
    vectors: AnyArray,
    rows: AnyArray,
    height: int,
    out: AnyArray,
) -> None:
    """out = matrix[panel] @ vectors[rows].T"""
    for i in range(0, size, 3):
        f, g, h = panel[i], panel[i + 1], panel[i + 2]
        for r in range(0, height, 4):
            a, b, c, d = rows[r], rows[r + 1], rows[r + 2], rows[r + 3]
            fa = fb = fc = fd = ga = gb = gc = gd = ha = hb = hc = hd = matrix.dtype.type(0)
            for j in range(matrix.shape[1]):
                u, v, w = matrix[f, j], matrix[g, j], matrix[h, j]
                x = vectors[a, j]
                fa, ga, ha = fa + u * x, ga + v * x, ha + w * x
                x = vectors[b, j]
                fb, gb, hb = fb + u * x, gb + v * x, hb + w * x
                x = vectors[c, j]
                fc, gc, hc = fc + u * x, gc + v * x, hc + w * x
                x = vectors[d, j]
                fd, gd, hd = fd + u * x, gd + v * x, hd + w * x
            for n, total in enumerate((fa, fb, fc, fd, ga, gb, gc, gd, ha, hb, hc, hd)):
                out[i + (n >> 2), r + (n & 3)] = total


@helper
def add_rows(
    matrix: AnyArray,
    panel: AnyArray,
    size: int,
    vectors: AnyArray,
    rows: AnyArray,
    height: int,
    shares: AnyArray,
) -> None:
    """vectors[rows] += shares.T @ matrix[panel]"""
    for i in range(size, size + 4):
        for r in range(height):
            shares[i, r] = 0.0
    for i in range(0, size, 5):
        d, e, f, g, h = panel[i], panel[i + 1], panel[i + 2], panel[i + 3], panel[i + 4]
        for r in range(height):
            row, s, t = rows[r], shares[i, r], shares[i + 1, r]
            u, v, w = shares[i + 2, r], shares[i + 3, r], shares[i + 4, r]
            for j in range(matrix.shape[1]):
                first = s * matrix[d, j] + t * matrix[e, j] + u * matrix[f, j]
                vectors[row, j] += first + v * matrix[g, j] + w * matrix[h, j]
