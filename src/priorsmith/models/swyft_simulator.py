"""A `swyft.Simulator` as an ordinary function of one point. Imports no swyft itself."""

import sys
from typing import Any

import numpy as np

from priorsmith.core.arrays import Array
from priorsmith.core.errors import InputError, unknown_name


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
        self.__name__ = type(simulator).__name__
        self.simulator = simulator
        graph = sys.modules["swyft.lightning.simulator"].Graph()
        simulator.build(graph)
        nodes = list(graph.keys())
        for node in (parameters, data):
            if node is not None and node not in nodes:
                raise InputError(unknown_name(f"node of {self.__name__}", node, nodes))
        self.data = data or nodes[-1]
        if parameters is None and set(names) <= set(nodes):
            self.inputs = list(names)
        else:
            self.inputs = [parameters or nodes[0]]
        self.shapes = [np.shape(graph[node].evaluate({})) for node in self.inputs]
        size = sum(int(np.prod(shape)) for shape in self.shapes)
        if size != len(names):
            raise InputError(
                f"node '{self.inputs[0]}' of {self.__name__} holds {size} numbers, but there are "
                f"{len(names)} parameters. Name the right one of {nodes} under `nodes.parameters`"
            )

    def __call__(self, theta: Array, rng: np.random.Generator) -> Array:
        parts = np.split(theta, len(self.inputs))
        conditions = {
            node: part.reshape(shape)
            for node, part, shape in zip(self.inputs, parts, self.shapes, strict=True)
        }
        return self.simulator.sample(conditions=conditions, targets=[self.data])[self.data]
