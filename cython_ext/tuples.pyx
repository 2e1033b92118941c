"""Moves on the clique encoding, where a node's label is its tuple of M labels.

A tuple's costs are worked out when a move needs them, so nothing has L^M entries. A move's cut
holds only its members, the nodes that might take its target; the rest stay outside the search.
"""

import numpy as np

cimport cython
from libc.stdint cimport int32_t, int64_t

from edges cimport split_edge
from napari_divmbest._ext.network cimport Network
from search cimport OUTSIDE, UNREACHED, Search, maximise_flow, report_work
from topology cimport Graph, arc_back, label_t, node_t

cdef struct Node:
    int64_t weight  # of all its edges
    int64_t distance  # from the target, if it was seen in this move
    int64_t seen  # the last move to consider it
    int64_t joined  # the last to have it as a member


@cython.final
cdef class TupleMoves:
    """Changes `labels`, (nodes, M), in place to lower the joint objective on a graph.

    Costs are int64. Each pair of labels (a, b) at a node earns `steps[node] * table[node, a, b]`;
    a `table` of length one serves all nodes. A move is a row of M labels, in which -1 leaves a
    labeling alone. It is the best of its kind for a metric, and never harms otherwise.
    """

    cdef readonly int64_t members_so_far
    cdef readonly double gain  # how far expansions and exchanges have lowered the objective
    cdef int64_t clock  # moves so far
    cdef int64_t exchanged  # the clock when `exchange` last began
    cdef object arrays, poll
    cdef Graph graph
    cdef Search search
    cdef int copies, label_count, table_stride
    cdef label_t* labels
    cdef const int64_t* metric
    cdef const int64_t* steps
    cdef const int64_t* table
    cdef const int64_t* bonus
    cdef int64_t* field  # each label's unary cost, less its rewards with all the node's labels
    cdef int64_t* slot_weight
    cdef int64_t* excess
    cdef int64_t* residual
    cdef int64_t* stirred  # the last move to change a node or its neighbour
    cdef Node* nodes
    cdef node_t* members
    cdef int32_t* places  # the move gives these labelings
    cdef int32_t* targets  # these labels
    cdef int member_count, width

    def __init__(
        self, Network network, unary, const int64_t[::1] weights, const int64_t[:, ::1] metric,
        const int64_t[::1] steps, const int64_t[:, :, ::1] table, label_t[:, ::1] labels, poll,
    ):
        count = labels.shape[0]
        cdef int64_t[:, ::1] field = np.array(unary, np.int64, order="C")
        cdef int64_t[::1] stirred = np.zeros(count, np.int64)
        cdef int64_t[::1] slot_weight = np.empty(2 * len(weights) + 1, np.int64)
        cdef int64_t[:, ::1] nodes = np.zeros((count, sizeof(Node) // 8), np.int64)
        cdef int32_t[:, ::1] by_node = np.full((4, count + 1), OUTSIDE, np.int32)
        cdef int32_t[:, ::1] move = np.empty((2, labels.shape[1]), np.int32)
        self.arrays = (
            network, metric, steps, table, labels, field, stirred, slot_weight, nodes, by_node, move
        )
        self.poll, self.graph, self.exchanged = poll, network.layout.graph, -1
        self.copies, self.label_count = <int>labels.shape[1], <int>metric.shape[0]
        self.table_stride = 0 if table.shape[0] == 1 else self.label_count * self.label_count
        self.labels, self.metric, self.field = &labels[0, 0], &metric[0, 0], &field[0, 0]
        self.steps, self.table, self.slot_weight = &steps[0], &table[0, 0, 0], &slot_weight[0]
        self.excess, self.residual = <int64_t*>network.excess, <int64_t*>network.residual
        self.stirred, self.nodes = &stirred[0], <Node*>&nodes[0, 0]
        self.members, self.search.distance = &by_node[0, 0], &by_node[1, 0]
        self.search.band, self.search.queue = &by_node[2, 0], &by_node[3, 0]
        self.search.queue_size = count
        self.places, self.targets = &move[0, 0], &move[1, 0]
        cdef Py_ssize_t node, slot, place
        with nogil:
            for node in range(self.graph.nodes):
                for slot in range(self.graph.slots[node], self.graph.slots[node + 1]):
                    slot_weight[slot] = weights[
                        min(self.graph.out[slot], arc_back(&self.graph, node, slot))
                    ]
                    self.nodes[node].weight += slot_weight[slot]
                for place in range(self.copies):
                    self.count_label(node, labels[node, place], 1)

    cdef inline void count_label(self, Py_ssize_t node, int label, int64_t times) noexcept nogil:
        cdef const int64_t* row = self.table + node * self.table_stride + label * self.label_count
        cdef int64_t* field = self.field + node * self.label_count
        cdef int other
        times *= self.steps[node]
        for other in range(self.label_count):
            field[other] -= times * row[other]

    cdef inline void begin(self, int width) noexcept nogil:
        self.clock += 1
        self.width, self.member_count = width, 0

    cdef inline void aim(self, const int32_t* move) noexcept nogil:
        cdef int place, width = 0
        for place in range(self.copies):
            if move[place] >= 0:
                self.places[width], self.targets[width] = place, move[place]
                width += 1
        self.begin(width)

    cdef inline int64_t distance_to_target(self, Py_ssize_t node) noexcept nogil:
        cdef const label_t* labels = self.labels + node * self.copies
        cdef int64_t total = 0
        cdef int i
        for i in range(self.width):
            total += self.metric[self.targets[i] * self.label_count + labels[self.places[i]]]
        return total

    cdef inline int64_t distance_between(self, Py_ssize_t node, Py_ssize_t other) noexcept nogil:
        cdef const label_t* labels = self.labels + node * self.copies
        cdef const label_t* others = self.labels + other * self.copies
        cdef int64_t total = 0
        cdef int i
        for i in range(self.width):
            total += self.metric[labels[self.places[i]] * self.label_count + others[self.places[i]]]
        return total

    cdef inline int64_t price(self, Py_ssize_t node) noexcept nogil:
        """What taking the target costs a node, its edges aside."""
        cdef const label_t* labels = self.labels + node * self.copies
        cdef const int64_t* field = self.field + node * self.label_count
        cdef const int64_t* table = self.table + node * self.table_stride
        cdef const int64_t* with_new
        cdef const int64_t* with_old
        cdef int64_t cost = 0 if self.bonus == NULL else -self.bonus[node], reward = 0
        cdef int i, j, old, new
        for i in range(self.width):
            old, new = labels[self.places[i]], self.targets[i]
            with_new, with_old = table + new * self.label_count, table + old * self.label_count
            cost += field[new] - field[old]
            # The field still counts the old labels of this place and of the earlier ones.
            reward += with_old[old] - with_new[old]
            for j in range(i):
                old, new = labels[self.places[j]], self.targets[j]
                reward += with_new[new] - with_old[new] - with_new[old] + with_old[old]
        return cost - self.steps[node] * reward

    cdef inline void consider(self, Py_ssize_t node) noexcept nogil:
        """Admit a node unless the move costs it more than its edges could save."""
        cdef Node* state = self.nodes + node
        if state.seen != self.clock:
            state.seen, state.distance = self.clock, self.distance_to_target(node)
            self.excess[node] = self.price(node)
            if self.excess[node] < state.distance * state.weight:
                self.admit(node)

    cdef inline void admit(self, Py_ssize_t node) noexcept nogil:
        self.members[self.member_count] = <node_t>node
        self.member_count += 1
        self.nodes[node].joined = self.clock
        self.search.distance[node] = UNREACHED

    cdef void spread(self, Py_ssize_t rings) noexcept nogil:
        """Consider the neighbours of the members, then of the new ones, and so on."""
        cdef int i = 0, stop, slot
        while rings and i < self.member_count:
            rings, stop = rings - 1, self.member_count
            while i < stop:
                for slot in range(
                    self.graph.slots[self.members[i]], self.graph.slots[self.members[i] + 1]
                ):
                    self.consider(self.graph.head[slot])
                i += 1

    cdef int cut_members(self) except -1 nogil:
        """Leave a search distance below UNREACHED at the members that should take the target."""
        cdef Graph graph = self.graph
        cdef Search search = self.search
        cdef int64_t* excess = self.excess
        cdef int i, node, slot, other
        cdef int64_t weight, now, share, own
        for i in range(self.member_count):
            node, own = self.members[i], 0
            for slot in range(graph.slots[node], graph.slots[node + 1]):
                other, weight = graph.head[slot], self.slot_weight[slot]
                if search.distance[other] == OUTSIDE:
                    now = self.distance_between(node, other)
                    own += weight * (self.distance_to_target(other) - now)
                elif node <= other:
                    now = weight * self.distance_between(node, other)
                    share = split_edge(
                        now, weight * self.nodes[node].distance,
                        weight * self.nodes[other].distance, <int64_t>0, <int64_t>0,
                        self.residual + graph.out[slot],
                        self.residual + arc_back(&graph, node, slot),
                    )
                    own -= now + share
                    excess[other] += share
            excess[node] += own
        search.band_size = 0
        for i in range(self.member_count):
            node = self.members[i]
            search.distance[node] = 0 if excess[node] < 0 else UNREACHED
            search.band[search.band_size] = node
            search.band_size += excess[node] >= 0
        if search.band_size < self.member_count:
            maximise_flow(&graph, self.residual, excess, &search, self.poll)
        self.members_so_far += self.member_count
        self.search.work = search.work
        return report_work(&self.search, 1 + self.member_count, self.poll)

    cdef void give_target(self, Py_ssize_t node) noexcept nogil:
        cdef label_t* label
        cdef int i
        for i in range(self.width):
            label = self.labels + node * self.copies + self.places[i]
            self.count_label(node, label[0], -1)
            label[0] = <label_t>self.targets[i]
            self.count_label(node, label[0], 1)

    cdef int make_move(self) except -1 nogil:
        """Cut, change the members that gain, and return how many did."""
        cdef int i, node, slot, changed = 0
        self.cut_members()
        for i in range(self.member_count):
            node = self.members[i]
            if self.search.distance[node] < UNREACHED:
                changed += 1
                self.gain -= self.excess[node]
                self.give_target(node)
                self.stirred[node] = self.clock
                for slot in range(self.graph.slots[node], self.graph.slots[node + 1]):
                    self.stirred[self.graph.head[slot]] = self.clock
            self.search.distance[node] = OUTSIDE
        return changed

    cdef inline bint holds_target(self, Py_ssize_t node) noexcept nogil:
        cdef int i
        for i in range(self.width):
            if self.labels[node * self.copies + self.places[i]] != self.targets[i]:
                return False
        return True

    def expand(
        self, const int32_t[:, ::1] moves, int64_t[::1] tried, Py_ssize_t rings=-1,
        const int64_t[::1] bonus=None,
    ):
        """Make each move, and return whether any changed a label.

        `tried` is the clock at each move's last try, or -1, and is updated: a move can only have
        become better around what has changed since. It spreads from there over at most
        `rings` of neighbours, if given. `bonus` is what each node earns beyond its rewards.
        """
        cdef Py_ssize_t move, node
        cdef int64_t since
        cdef bint changed = False
        self.bonus = NULL if bonus is None else &bonus[0]
        with nogil:
            for move in range(moves.shape[0]):
                self.aim(&moves[move, 0])
                since, tried[move] = tried[move], self.clock
                for node in range(self.graph.nodes):
                    if self.stirred[node] > since:
                        self.consider(node)
                report_work(&self.search, self.graph.nodes // 4, self.poll)
                self.spread(rings if since >= 0 else 0)
                changed |= self.make_move() > 0
        return changed

    def exchange(self):
        """Let two labelings trade their labels over a region, if that could mend its border.

        It costs no unary and no diversity, yet no move of one labeling at a time can get there.
        Only regions that were stirred since the last call are tried.
        """
        cdef int first, second, node
        cdef int64_t began, since = self.exchanged
        self.exchanged, self.bonus = self.clock, NULL
        with nogil:
            for first in range(self.copies):
                for second in range(first):
                    self.places[0], self.places[1], began = first, second, self.clock
                    for node in range(self.graph.nodes):
                        if self.stirred[node] > since and self.nodes[node].joined <= began:
                            if self.is_crossed(node, first, second):
                                self.trade_region(node, first, second)
                    report_work(&self.search, self.graph.nodes, self.poll)

    cdef inline bint is_crossed(self, Py_ssize_t node, int first, int second) noexcept nogil:
        """Whether a neighbour has in one labeling what the node has only in the other."""
        cdef const label_t* own = self.labels + node * self.copies
        cdef const label_t* other
        cdef int slot
        if own[first] != own[second]:
            for slot in range(self.graph.slots[node], self.graph.slots[node + 1]):
                other = self.labels + <Py_ssize_t>self.graph.head[slot] * self.copies
                if other[first] == own[second] or other[second] == own[first]:
                    return True
        return False

    cdef int trade_region(self, Py_ssize_t seed, int first, int second) except -1 nogil:
        cdef const label_t* own = self.labels + seed * self.copies
        cdef const label_t* other
        cdef int i = 0, node, slot
        self.targets[0], self.targets[1] = own[second], own[first]
        self.begin(2)
        self.consider(seed)
        while i < self.member_count:
            node = self.members[i]
            for slot in range(self.graph.slots[node], self.graph.slots[node + 1]):
                other = self.labels + <Py_ssize_t>self.graph.head[slot] * self.copies
                if other[first] == own[first] and other[second] == own[second]:
                    self.consider(self.graph.head[slot])
            i += 1
        self.spread(1)
        return self.make_move()

    def swap(self, const int32_t[:, :, ::1] pairs, const int64_t[::1] bonus=None):
        """Share out anew the nodes of each pair of whole tuples. Return whether any changed.

        Of equal answers each has the most of its pair's first tuple. `bonus` is what a node earns
        by holding the second rather than the first.
        """
        cdef Py_ssize_t pair, node
        cdef int i, seconds, count
        cdef bint changed = False
        self.bonus = NULL if bonus is None else &bonus[0]
        with nogil:
            for pair in range(pairs.shape[0]):
                self.aim(&pairs[pair, 1, 0])
                for node in range(self.graph.nodes):
                    if self.holds_target(node):
                        self.admit(node)
                seconds = self.member_count
                self.aim(&pairs[pair, 0, 0])
                self.member_count = seconds
                for node in range(self.graph.nodes):
                    if self.holds_target(node):
                        self.admit(node)
                count = self.member_count
                # With all at the first tuple, the swap is an expansion of the second among them.
                for i in range(seconds):
                    self.give_target(self.members[i])
                self.aim(&pairs[pair, 1, 0])
                self.member_count = count
                for i in range(count):
                    self.nodes[self.members[i]].distance = self.distance_to_target(self.members[i])
                    self.excess[self.members[i]] = self.price(self.members[i])
                self.make_move()
                for i in range(count):
                    changed |= self.holds_target(self.members[i]) != (i < seconds)
                report_work(&self.search, self.graph.nodes // 4, self.poll)
        return changed
