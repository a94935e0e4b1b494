"""Closed classes and periods: what a chain's possible moves settle, whatever their chances."""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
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


def closed_classes(graph: Graph) -> list[ClosedClass]:
    sources: list[list[int]] = [[] for _ in graph]
    for node, targets in enumerate(graph):
        for target in targets:
            sources[target].append(node)

    def mark_ancestors(start: int, marked: set[int]) -> None:
        stack = [start]
        while stack:
            if (node := stack.pop()) not in marked:
                marked.add(node)
                stack += sources[node]

    # A root leads to no earlier root. So one that leads to no later class lies in a class itself.
    roots: list[int] = []
    visited: set[int] = set()
    for node in range(len(graph)):
        if node not in visited:
            roots.append(node)
            mark_ancestors(node, visited)
    classes: list[ClosedClass] = []
    absorbed: set[int] = set()
    for root in reversed(roots):
        if root not in absorbed:
            mark_ancestors(root, absorbed)
            depths = _depths(graph, root)
            lags = {depths[x] + 1 - depths[y] for x in depths for y in graph[x]}
            classes.append(ClosedClass(sorted(depths), math.gcd(*lags), depths))
    return sorted(classes, key=lambda found: found.nodes[0])
