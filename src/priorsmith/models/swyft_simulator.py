"""A `swyft.Simulator` as an ordinary function of one point. Imports no swyft itself."""

import sys
from typing import Any

import numpy as np

from priorsmith.core.arrays import Array, real_array
from priorsmith.core.errors import InputError, unknown_name

_TEST_DRAWS = 1000
_TEST_COLUMNS = 100


def is_swyft_simulator(candidate: Any) -> bool:
    """True for the class or an instance. Whoever made one has imported swyft already."""
    swyft = sys.modules.get("swyft")
    kind = candidate if isinstance(candidate, type) else type(candidate)
    return swyft is not None and issubclass(kind, swyft.Simulator)


class SwyftFunction:
    """Conditions the graph on theta and returns its data node.

    Theta goes to the node named `parameters`; failing that, to nodes named as the parameters are;
    failing that, to the graph's first node. The data are the node named `data`, or the last.
    """

    def __init__(
        self,
        simulator: Any,
        names: tuple[str, ...],
        parameters: str | None = None,
        data: str | None = None,
    ) -> None:
        self.__name__, self.__module__ = type(simulator).__name__, type(simulator).__module__
        self.simulator = simulator
        if simulator.graph is None:
            graph = sys.modules["swyft.lightning.simulator"].Graph()
            simulator.build(graph)
            simulator.graph = graph
        graph = simulator.graph
        nodes = list(graph.keys())
        for node in (parameters, data):
            if node is not None and node not in nodes:
                raise InputError(unknown_name(f"node of {self.__name__}", node, nodes))
        self.data = data or nodes[-1]
        if parameters is None and set(names) <= set(nodes):
            inputs = list(names)
        else:
            inputs = [parameters or nodes[0]]
        self.examples = {node: graph[node].evaluate({}) for node in inputs}
        size = sum(_numbers(example).size for example in self.examples.values())
        if size != len(names):
            raise InputError(
                f"node '{inputs[0]}' of {self.__name__} holds {size} numbers, but there are "
                f"{len(names)} parameters. Name the right one of {nodes} under `nodes.parameters`"
            )
        needed = _needed(graph[self.data], set(inputs))
        # swyft would draw theta again, for the sake of another output of its function.
        self.siblings = {
            sibling: node
            for node in inputs
            for sibling in getattr(graph[node], "_mult_parnames", None) or ()
            if sibling in needed
        }
        for sibling, node in self.siblings.items():
            if sibling == self.data or _are_dependent(graph, sibling, node):
                raise InputError(
                    f"one function of {self.__name__} draws '{node}' and computes '{sibling}' from "
                    f"it, so '{node}' cannot be set. Make '{sibling}' a node that takes '{node}'"
                )

    def __call__(self, theta: Array, rng: np.random.Generator) -> Any:
        parts = np.split(theta, len(self.examples))
        given = {
            node: _like(example, part)
            for (node, example), part in zip(self.examples.items(), parts, strict=True)
        }
        conditions = dict(given)
        for sibling in self.siblings:
            self.simulator.graph[sibling].evaluate(conditions)
            conditions |= given
        return self.simulator.sample(conditions=conditions, targets=[self.data])[self.data]


def _numbers(value: Any) -> Array:
    return real_array(value, "a node that holds parameters")


def _like(example: Any, values: Array) -> Any:
    """`values` in the type and shape that the node draws for itself. Integers are rounded."""
    values = values.reshape(_numbers(example).shape)
    if hasattr(example, "new_tensor"):
        return example.new_tensor(values if example.is_floating_point() else np.rint(values))
    if isinstance(example, list | tuple):
        return type(example)(map(_like, example, map(np.asarray, values)))
    if (kind := np.asarray(example).dtype).kind in "iub":
        values = np.rint(values).astype(kind)
    if isinstance(example, np.ndarray):
        return values
    return values[()] if isinstance(example, np.generic) else values.item()


def _needed(node: Any, given: set[str]) -> set[str]:
    """The names of the nodes that are evaluated on the way to `node`."""
    found: set[str] = set()
    pending = [node]
    while pending:
        name = getattr(node := pending.pop(), "_parname", None)
        if name is not None and name not in found | given:
            found.add(name)
            pending += node._inputs if hasattr(node, "_inputs") else [node._choice, *node._options]
    return found


def _are_dependent(graph: Any, sibling: str, node: str) -> bool:
    """By the correlations of ranks, and of their distances from the middle, at six sigma."""
    from scipy.stats import rankdata

    traces: list[dict[str, Any]] = [{} for _ in range(_TEST_DRAWS)]
    for trace in traces:
        graph[sibling].evaluate(trace)

    def scores(name: str) -> Array:
        values = np.array([_numbers(trace[name]).ravel() for trace in traces])
        ranks = rankdata(values[:, :: -(-values.shape[1] // _TEST_COLUMNS)], axis=0)
        both = np.hstack([ranks, np.abs(ranks - ranks.mean(axis=0))])
        return (both - both.mean(axis=0)) / both.std(axis=0).clip(min=1e-9)

    try:
        return bool(np.abs(scores(sibling).T @ scores(node)).max() > 6 * np.sqrt(_TEST_DRAWS))
    except (InputError, ValueError):  # no regular numbers, so that independence cannot be shown
        return True
