# From the top of the checkout: micromamba create -f environment.yml (or conda env create)
name: priorsmith
channels:
  - conda-forge
dependencies:  # pip sees to it that these meet the bounds in pyproject.toml
  - python=3.11
  - pip
  - numpy
  - scipy
  - pandas
  - matplotlib-base
  - h5py
  - setuptools<81
  - pip:
      - torch==2.13.0
      - -e .  # priorsmith, with snakemake and swyft
