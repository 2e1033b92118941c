"""Shortest paths on a flattened grid, by raster sweeps."""


def sweep(
    float[::1] distance, const float[:, ::1] lengths, const Py_ssize_t[::1] steps, int rounds
):
    """Lower `distance` along paths that turn back at most 2 * rounds - 1 times.

    lengths[k, p] joins p and p + steps[k], and is infinite where that leaves the grid. Steps are
    positive.
    """
    cdef Py_ssize_t size = distance.shape[0], count = steps.shape[0], p, k, q
    cdef float best
    with nogil:
        for _ in range(rounds):
            for p in range(size):
                best = distance[p]
                for k in range(count - 1, -1, -1):
                    q = p - steps[k]
                    if q >= 0:
                        best = min(best, distance[q] + lengths[k, q])
                distance[p] = best
            for p in range(size - 1, -1, -1):
                best = distance[p]
                for k in range(count - 1, -1, -1):
                    q = p + steps[k]
                    if q < size:
                        best = min(best, distance[q] + lengths[k, p])
                distance[p] = best
