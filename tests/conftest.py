import os

# One thread each, set before numpy loads: the tests run side by side.
for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ[variable] = "1"

from hypothesis import settings  # noqa: E402

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=15, database=None)
settings.load_profile("seeded")
