"""The compiled core: block pivoting on one Cholesky factor that lasts the whole path.

It minimises β'Gβ/2 − c'β + α h(β) for the elastic-net penalty h. A feature is either active, with
a `side` of ±1 that fixes the sign of its slope, or resting (side 0) at zero or a bound.
"""

from typing import Any

import numpy as np

from shrinkage.runtime.arrays import EPS, AnyArray, Array, Indices
from shrinkage.runtime.jit import helper, kernel
from shrinkage.runtime.small_systems import dot
from shrinkage.solvers.elastic_net.factor import (
    BETA,
    LINEAR,
    SIDE,
    append,
    drop,
    forward,
    refactor,
    subtract,
)
from shrinkage.solvers.penalty_table import L1, L2, LOWER, UPPER, confined

# The entries of `state`: the number of active features, the alpha in the factor's diagonal
# (negative if the factor is out of date), whether `carried` is out of date, and how many features
# beyond a few may enter together.
SIZE, RIDGE, STALE, QUOTA = range(4)
BLOCK = 96


@helper
def move(table: Array, order: Indices, size: int, alpha: float, goal: Array, safe: bool) -> float:
    """Go to the Newton point or, if `safe`, only as far as the first sign change or bound.

    Features that must leave get side 0, and their resting value in `goal`. Returns the step.
    """
    step = 1.0
    for sweep in range(0 if safe else 1, 2):
        for i in range(size):
            j = order[i]
            side = table[SIDE, j] * (alpha > 0)  # With no penalty there is no kink to stop at.
            now, end = table[BETA, j], confined(table, j, side, goal[i])
            share = (end - now) / (goal[i] - now) if end != goal[i] else 2.0
            if sweep == 0:
                step = min(step, max(share, 0.0))
                continue
            table[BETA, j] = goal[i]
            if step < 1:
                table[BETA, j] = confined(table, j, side, now + step * (goal[i] - now))
            if share <= step or (not safe and end != goal[i]):
                table[SIDE, j], goal[i] = 0.0, end
    return step


@helper
def gradients(gram: Array, table: Array, candidates: Indices, size: int, pull: Array) -> None:
    """c − Gβ for the resting candidates, by rows or by columns, whichever reads less of G."""
    beta = table[BETA]
    if size < len(candidates) - size:
        for j in range(len(beta)):
            pull[j] = table[LINEAR, j]
        for j in candidates:
            if beta[j] != 0:
                subtract(pull, beta[j], gram[j])
    else:
        for j in candidates:
            if table[SIDE, j] == 0:
                pull[j] = table[LINEAR, j] - dot(beta, gram[j], len(beta))


@helper
def violators(
    table: Array,
    norms: Array,
    candidates: Indices,
    alpha: float,
    pull: Array,
    most: int,
    found: Indices,
    scores: Array,
) -> int:
    """List the resting features that should move: about `most` of them, the worst first."""
    reach, count, worst = 0.0, 0, 0
    for j in candidates:
        reach += norms[j] * abs(table[BETA, j])
    for j in candidates:
        if table[SIDE, j] != 0 or np.isnan(pull[j]):
            continue
        value, kink = table[BETA, j], alpha * table[L1, j]
        net = pull[j] - alpha * table[L2, j] * value
        up = net - (kink if value >= 0 else -kink) if value < table[UPPER, j] else 0.0
        down = -net - (kink if value <= 0 else -kink) if value > table[LOWER, j] else 0.0
        if max(up, down) > 1e-11 * kink + 4 * EPS * (abs(table[LINEAR, j]) + norms[j] * reach):
            found[count], scores[count] = j, max(up, down) / norms[j]
            worst = count if scores[count] > scores[worst] else worst
            count += 1
    found[0], found[worst] = found[worst], found[0]
    scores[0], scores[worst] = scores[worst], scores[0]
    if count <= most:
        return count
    low, high = 0.0, scores[0]
    for _ in range(20):
        above = 0
        for i in range(count):
            above += scores[i] >= (low + high) / 2
        low, high = ((low + high) / 2, high) if above >= most else (low, (low + high) / 2)
    kept = 0
    for i in range(count):
        if scores[i] >= low:
            found[kept] = found[i]
            kept += 1
    return kept


@kernel
def pivot_path(
    gram: Array,
    table: Array,
    candidates: Indices,
    alphas: Array,
    factor: Array,
    carried: Array,
    order: Indices,
    state: Array,
    max_steps: int,
    stop: AnyArray,
    scratch: Array,
    lists: Indices,
    numbers: AnyArray,
    out: Array,
    steps: Indices,
) -> None:
    """Solve at each alpha in turn, among `candidates`, and write their coefficients to `out`.

    Every wrong sign is dropped and every violator added at once, which usually ends in two or three
    solves but can cycle. If it stops making progress, steps go only as far as the first sign
    change, so that the objective falls at each and the search must end.
    """
    width = table.shape[1]
    beta, side, found, gone = table[BETA], table[SIDE], lists[0], lists[1]
    pull, before, norms = scratch[0, :width], scratch[1, :width], scratch[2, :width]
    goal, rows = scratch[3], scratch[4:]
    size, ridge, stale, curved = int(state[SIZE]), state[RIDGE], state[STALE] != 0, False
    for j in candidates:
        pull[j], before[j], norms[j] = 0.0, 0.0, np.sqrt(gram[j, j])
        curved |= table[L2, j] > 0

    peak, quota = 0.0, 6 + int(state[QUOTA])
    for index, alpha in enumerate(alphas):
        count: Any = np.intp(0)  # A literal would have Numba compile the helpers twice.
        if index > 0:  # Gradients are linear in alpha while the active set holds.
            ahead = (alpha - alphas[index - 1]) / (alphas[index - 1] - alphas[max(index - 2, 0)])
            ahead = ahead if index > 1 and 0 < ahead < 3 else 0.0
            for j in candidates:
                pull[j], before[j] = pull[j] + ahead * (pull[j] - before[j]), pull[j]
            if ahead > 0:
                count = violators(table, norms, candidates, alpha, pull, quota, found, goal)
        warm, safe, settled, forced, renewed = index == 0, False, False, False, False
        fewest, largest, patience, trial, steps[index] = 2 * width, size, 3, 0, 0

        while steps[index] < max_steps and not stop[0]:
            steps[index] += 1
            if size and (ridge < 0 or (curved and ridge != alpha)):
                kept = refactor(gram, table, factor, order, size, alpha, numbers)
                warm, size, stale = warm or kept < size, kept, True
            ridge = alpha
            if warm:  # Whatever is not at a kink or a bound is active.
                count, warm = 0, False
                for j in candidates:
                    inside = table[LOWER, j] < beta[j] < table[UPPER, j]
                    if side[j] == 0 and inside and (beta[j] != 0 or alpha * table[L1, j] == 0):
                        found[count] = j
                        count += 1
            old = size
            for attempt in range(2):
                if attempt == 0 or (settled and size == old):
                    safe, forced = safe or attempt == 1, forced or attempt == 1
                    size = append(
                        gram, table, factor, carried, order, size, alpha,
                        found[: 1 if attempt else count], pull, attempt == 1, rows, numbers,
                    )  # fmt: skip
            if settled:
                trial = size - old

            # Features that rest away from zero change the linear term of the active ones.
            displaced = False
            for j in candidates:
                displaced |= side[j] == 0 and beta[j] != 0
            # A nearly singular factor inflates `carried`, and its round-off outlasts the cause.
            length = dot(carried[1], carried[1], size)
            peak = max(peak, length)
            if stale or displaced or length < 1e-3 * peak:
                for i in range(size):
                    carried[0, i] = table[LINEAR, order[i]]
                    carried[1, i] = table[L1, order[i]] * side[order[i]]
                for j in candidates:
                    if side[j] == 0 and beta[j] != 0:
                        for i in range(size):
                            carried[0, i] -= gram[j, order[i]] * beta[j]
                forward(factor, size, carried, np.intp(2), numbers)
                stale, peak = displaced, length
            for i in range(size - 1, -1, -1):
                known = dot(factor[i, i + 1 :], goal[i + 1 :], size - i - 1)
                goal[i] = (carried[0, i] - alpha * carried[1, i] - known) / factor[i, i]

            step, wrong = move(table, order, size, alpha, goal, safe), 0
            for i in range(size):
                if side[order[i]] == 0:
                    gone[wrong], goal[wrong] = i, goal[i]
                    wrong += 1
            if size - old >= 6 and 2 * wrong >= size - old:  # Correlated features crowd each other.
                quota = max((size - old) // 2, 6)
            elif size - old >= quota and 4 * wrong <= quota:
                quota *= 2
            count, settled = 0, wrong == 0
            if settled or not safe:
                gradients(gram, table, candidates, size, pull)
            for i in range(size):
                pull[order[i]] = np.nan  # Unknown, so what leaves does not come straight back.
            for k in range(wrong):
                beta[order[gone[k]]] = goal[k]
            if settled or not safe:
                count = violators(table, norms, candidates, alpha, pull, quota, found, goal)

            rotations = 0.0
            for k in range(wrong):
                rotations += (size - gone[k]) ** 2
            if 20 * rotations > size**3 > 1e5:
                old, size, ridge = size, 0, -1.0
                for i in range(old):
                    order[size] = order[i]
                    size += side[order[i]] != 0
            else:
                for end in range(wrong, 0, -len(rows)):
                    last = gone[max(end - len(rows), 0) : end]
                    size = drop(factor, carried, order, size, last, rows)

            if count + wrong == 0:
                if renewed or not forced:
                    break
                # A forced pivot leaves its error in the factor, even after the swap.
                ridge, renewed, settled = -1.0, True, False
            elif safe:
                # If all that entered leave again without a step, round-off is all that is left.
                trial = trial - wrong if step == 0 else width + 1
                if step == 0 and trial == 0:
                    break
            elif count + wrong < fewest or size > largest:
                fewest, patience = min(count + wrong, fewest), 3
                largest = max(size, largest)
            else:
                patience -= 1
                if patience == 0:
                    safe, trial, count = True, width + 1, count if settled else 0

        for position, j in enumerate(candidates):
            out[index, position] = beta[j]
    state[SIZE], state[RIDGE], state[STALE], state[QUOTA] = size, ridge, stale, quota - 6
