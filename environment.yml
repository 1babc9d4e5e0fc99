# From the top of the checkout: micromamba create -f environment.yml (or conda env create)
name: priorsmith
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - pip
  - numpy>=2.0
  - scipy>=1.15
  - pandas>=2.2
  - matplotlib-base>=3.8
  - h5py>=3.10
  - setuptools<81
  - pip:
      - torch==2.13.0
      - -e .  # priorsmith, with snakemake and swyft
