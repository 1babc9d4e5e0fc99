# `make site` builds the manual into site/.
site_name: priorsmith
theme:
  name: readthedocs
  highlightjs: false
use_directory_urls: false
exclude_docs: make_reference.py
validation:
  omitted_files: warn
  anchors: warn
nav:
  - index.md
  - tutorial.md
  - Describe your problem:
      - study-file.md
      - data-files.md
      - noise.md
      - parameters.md
      - petab.md
      - costly-models.md
      - global-21cm.md
  - Ask a question:
      - fitting.md
      - inference.md
      - model-selection.md
      - optimal-priors.md
      - design.md
      - simulators.md
  - Run it:
      - results.md
      - reruns.md
      - clusters.md
      - python.md
      - nested-sampling.md
  - Examples:
      - examples/puromycin.md
      - examples/theophylline.md
      - examples/lynx-hare.md
      - examples/nist.md
      - examples/atto550.md
      - examples/chain.md
      - examples/designs.md
      - examples/boehm.md
      - examples/blasi.md
      - examples/edges-trough.md
      - examples/edges-sky.md
      - examples/reach-mock.md
      - examples/reionisation-map.md
      - reproduction.md
  - Methods and limits:
      - methods/fitting.md
      - methods/nested-sampling.md
      - methods/inference.md
      - methods/selection.md
      - methods/optimal-priors.md
      - methods/design.md
      - methods/simulators.md
      - methods/petab.md
      - methods/costly-models.md
      - benchmarks.md
      - architecture.md
  - Reference:
      - reference/study.md
      - reference/model.md
      - reference/data.md
      - reference/fit.md
      - reference/infer.md
      - reference/select.md
      - reference/prior.md
      - reference/sweep.md
      - reference/design.md
      - reference/python-calls.md
      - reference/python-models.md
      - reference/python-noise.md
      - reference/python-results.md
      - formats.md
