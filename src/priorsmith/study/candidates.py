"""A study's candidates, for models with a likelihood."""

from priorsmith.models.model import Model
from priorsmith.selection.candidate import Candidate, candidates_from
from priorsmith.settings.select import SelectSettings
from priorsmith.study.build import build_model


def build_candidates(settings: SelectSettings) -> dict[str, Candidate[Model]]:
    return candidates_from(settings, lambda _, model: build_model(model))
