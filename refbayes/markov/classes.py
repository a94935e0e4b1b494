"""Closed classes and periods: what a chain's possible moves settle, whatever their chances."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

Graph = Sequence[Collection[int]]


@dataclass(frozen=True)
class ClosedClass:
    """Nodes that all reach each other, and reach no others."""

    nodes: list[int]
    period: int
    depths: dict[int, int]  # the fewest moves from one of them


def _depths(graph: Graph, start: int) -> dict[int, int]:
    """The fewest moves to each node that can be reached."""
    depths, queue = {start: 0}, [start]
    for node in queue:
        for following in graph[node]:
            if following not in depths:
                depths[following] = depths[node] + 1
                queue.append(following)
    return depths


def _finishing_order(graph: Graph) -> list[int]:
    """The nodes in the order that a depth-first search leaves them."""
    finished, seen = [], set()
    stack: list[tuple[int, Iterator[int]]] = [(-1, iter(range(len(graph))))]
    while stack:
        if (node := next((x for x in stack[-1][1] if x not in seen), None)) is None:
            finished.append(stack.pop()[0])
        else:
            seen.add(node)
            stack.append((node, iter(graph[node])))
    return finished[:-1]


def components(graph: Graph) -> Iterator[list[int]]:
    """The sets of nodes that all reach each other, by Kosaraju's method."""
    sources: list[list[int]] = [[] for _ in graph]
    for node, targets in enumerate(graph):
        for target in targets:
            sources[target].append(node)
    left = set(range(len(graph)))
    for root in reversed(_finishing_order(graph)):
        if root in left:
            left.remove(root)
            for node in (found := [root]):
                found += (new := left.intersection(sources[node]))
                left -= new
            yield sorted(found)


def closed_classes(graph: Graph) -> list[ClosedClass]:
    classes = []
    for nodes in sorted(components(graph)):
        inside = set(nodes)
        if all(inside.issuperset(graph[x]) for x in nodes):
            depths = _depths(graph, nodes[0])
            lags = {depths[x] + 1 - depths[y] for x in nodes for y in graph[x]}
            classes.append(ClosedClass(nodes, math.gcd(*lags), depths))
    return classes
