# NIST's MGH17: a constant and two exponentials, against simpler forms. See docs/examples/nist.md.
# Data: NIST Statistical Reference Datasets. Put MGH17.dat into data/.
seed: 1
studies:
  mgh17:
    model:
      predict: decays.py:decays_on_constant
      args:
        x: &x
          file: data/MGH17.dat
          column: x
          source: https://www.itl.nist.gov/div898/strd/nls/nls_main.shtml
      parameters:
        constant: [-10, 10]
        a1: [-10, 10]
        k1: [0, 1]
        a2: [-10, 10]
        k2: [0, 1]
      noise: {kind: gaussian, sigma: 1.397e-3}  # NIST's certified residual standard deviation
    observation: {<<: *x, column: y}
    select:
      plot: {x: *x, y_label: y}
      candidates:
        full: {prior: given}
        no_constant: {prior: given, fix: {constant: 0}}
        one_decay: {prior: given, fix: {a2: 0, k2: 0}}
