"""The linear algebra that no exact method avoids."""

from scipy.linalg import cho_factor

from benchmarks.problem import Call


def gram(w):
    return Call(lambda: w.X.T @ w.X)


def factorised_gram(w):
    X = w.X if w.X.shape[0] >= w.X.shape[1] else w.X.T

    def run():
        product = X.T @ X
        product.flat[:: len(product) + 1] += 1
        return cho_factor(product.T, overwrite_a=True, check_finite=False)

    return Call(run)
