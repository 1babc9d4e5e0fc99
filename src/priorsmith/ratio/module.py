"""The estimator as a swyft module. Importing swyft takes seconds, so only training does."""

import numpy as np
import torch
from torch import Tensor

from priorsmith.core.swyft_compat import allow_swyft_import
from priorsmith.ratio.estimator import RatioEstimator
from priorsmith.ratio.layers import as_array

allow_swyft_import()
import swyft  # noqa: E402

Batch = dict[str, Tensor]


class RatioModule(swyft.SwyftModule):
    """Takes data as A["x"] and parameters as B["z"], as `swyft.SwyftTrainer` passes them."""

    def __init__(self, estimator: RatioEstimator) -> None:
        super().__init__()
        self.estimator = estimator
        self.names = np.array([[f"z[{i}]" for i in range(estimator.trained.reference.shape[1])]])

    def forward(self, A: Batch, B: Batch) -> swyft.LogRatioSamples:
        if "encoded" not in A:
            A, B = self.encode_data(A["x"]), self.encode_parameters(B["z"])
        pairs = max(len(A["encoded"]), len(B["z"]))
        A, B = ({key: _tile(value, pairs) for key, value in batch.items()} for batch in (A, B))
        prediction = tuple(value for key, value in B.items() if key.startswith("prediction"))
        log_ratios = self.estimator.from_prediction(
            A["encoded"], A["log_marginal"], B["inputs"], prediction
        )
        return swyft.LogRatioSamples(log_ratios[:, None], B["z"][:, None], self.names)

    def encode_data(self, data: Tensor) -> Batch:
        """What depends on the data alone, so that training computes it once."""
        return self.encoded_batch(self.estimator.encode(as_array(data)))

    def encoded_batch(self, encoded: Tensor) -> Batch:
        return {"encoded": encoded, "log_marginal": self.estimator.log_marginal(encoded)}

    @torch.no_grad()
    def encode_parameters(self, parameters: Tensor) -> Batch:
        """What depends on the parameters alone."""
        inputs = self.estimator.inputs(as_array(parameters))
        parts = enumerate(self.estimator.likelihood.predict(inputs))
        prepared = {"z": parameters.to(inputs.device), "inputs": inputs}
        return prepared | {f"prediction {i}": part for i, part in parts}

    def loss(self, joint: Batch, contrast: Batch) -> Tensor:
        """swyft's own: tell the `joint` pairs from their data with the `contrast` parameters."""
        return self._calc_loss([joint, contrast])


def _tile(rows: Tensor, count: int) -> Tensor:
    return rows if len(rows) == count else torch.cat([rows] * (count // len(rows)))
