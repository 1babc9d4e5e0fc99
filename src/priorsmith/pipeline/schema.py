"""The JSON schema of a study file, for completion in editors."""

import inspect
import json
from typing import Any

from priorsmith.settings.study import StudyFile
from priorsmith.study.plugins import builtin_names, noise_families


def schema_text() -> str:
    schema: dict[str, Any] = StudyFile.model_json_schema()
    families = noise_families()
    for name in ("NoiseSettings", "NoiseBlock"):
        noise = schema["$defs"][name]["properties"]
        noise["kind"]["anyOf"] = [{"enum": list(families)}, {"pattern": ":"}]
        for kind, family in families.items():
            for key in inspect.signature(family).parameters:
                entry = noise.setdefault(key, {"description": "For noise of kind"})
                entry["description"] += f" `{kind}`"
    schema["$defs"]["ModelSettings"]["properties"]["builtin"]["enum"] = builtin_names()
    for name in ("DataFile", "TableFile"):  # a bare path stands for {file: path}
        schema["$defs"][name]["type"] = ["object", "string"]
    return json.dumps(schema, indent=1, ensure_ascii=False) + "\n"
