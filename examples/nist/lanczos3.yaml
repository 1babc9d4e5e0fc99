# How many exponentials are in NIST's Lanczos3? See docs/examples/nist.md.
# Data: NIST Statistical Reference Datasets. Put Lanczos3.dat into data/.
seed: 1
studies:
  lanczos3:
    model:
      predict: decays.py:decays
      args:
        x: &x
          file: data/Lanczos3.dat
          column: x
          source: https://www.itl.nist.gov/div898/strd/nls/nls_main.shtml
      parameters:
        a1: [0, 3]
        k1: [0, 10]
        a2: [0, 3]
        k2: [0, 10]
        a3: [0, 3]
        k3: [0, 10]
        a4: [0, 3]
        k4: [0, 10]
      noise: {kind: gaussian, sigma: 2.99e-5}  # NIST's certified residual standard deviation
    observation: {<<: *x, column: y}
    select:
      plot: {x: *x, y_label: y}
      candidates:  # a term of amplitude 0 is absent, whatever its rate
        one: {prior: given, fix: {a2: 0, k2: 0, a3: 0, k3: 0, a4: 0, k4: 0}}
        two: {prior: given, fix: {a3: 0, k3: 0, a4: 0, k4: 0}}
        three: {prior: given, fix: {a4: 0, k4: 0}}
        four: {prior: given}
