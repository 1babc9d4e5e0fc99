"""Writes data/pelts.csv, a long table, from posteriordb: python table.py hudson_lynx_hare.json"""

import json
import sys
from pathlib import Path

import pandas as pd

data = json.loads(Path(sys.argv[1]).read_bytes())
years = pd.Index([1900 + time for time in [0, *data["ts"]]], name="year")
wide = pd.DataFrame([data["y_init"], *data["y"]], years, ["hare", "lynx"]).reset_index()
wide.melt("year", var_name="species", value_name="pelts").to_csv("data/pelts.csv", index=False)
