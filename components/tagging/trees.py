"""The best dependency tree for a matrix of scores (Chu and Liu; Edmonds)."""

import numpy as np


def best_tree(scores: np.ndarray) -> list[int]:
    """Each word's head, from `scores[word - 1, head]`. Head 0 is the root, and has one word."""
    count = len(scores)
    full = np.vstack([np.full(count + 1, -np.inf), scores]).astype(np.float64)
    np.fill_diagonal(full, -np.inf)
    heads = full.argmax(1)
    if (heads[1:] == 0).sum() != 1 or _cycle(heads):
        # At this price for an arc from the root, no tree takes a second one.
        full[:, 0] -= count * (np.ptp(full[np.isfinite(full)]) + 1)
        heads = _arborescence(full)
    return [int(head) for head in heads[1:]]


def _arborescence(scores: np.ndarray) -> np.ndarray:
    """Each cycle becomes one node, the last, until there is none. Then they are opened again."""
    contractions = []
    while nodes := _cycle(heads := scores.argmax(1)):
        cycle, rest = np.array(nodes), np.setdiff1d(np.arange(len(scores)), nodes)
        gains = scores[np.ix_(cycle, rest)] - scores[cycle, heads[cycle]][:, None]
        leaving = scores[np.ix_(rest, cycle)]
        contractions.append((heads, rest, cycle[gains.argmax(0)], cycle[leaving.argmax(1)]))
        smaller = np.full((len(rest) + 1, len(rest) + 1), -np.inf)
        smaller[:-1, :-1] = scores[np.ix_(rest, rest)]
        smaller[-1, :-1], smaller[:-1, -1] = gains.max(0), leaving.max(1)
        scores = smaller
    for outer, rest, entered_at, left_from in reversed(contractions):
        is_from_cycle = heads[:-1] == len(rest)
        outer[rest] = np.where(is_from_cycle, left_from, rest[heads[:-1] * ~is_from_cycle])
        outer[entered_at[heads[-1]]] = rest[heads[-1]]
        heads = outer
    return np.asarray(heads)


def _cycle(heads: np.ndarray) -> list[int]:
    """The nodes of one cycle; none if every node reaches the root."""
    head_of, walk_of = heads.tolist(), {0: 0}
    for start in range(1, len(heads)):
        path, node = [], start
        while node not in walk_of:
            walk_of[node] = start
            path.append(node)
            node = head_of[node]
        if walk_of[node] == start and path:
            return path[path.index(node) :]
    return []
