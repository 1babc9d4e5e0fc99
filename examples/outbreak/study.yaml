# A fit in at most 150 calls: see docs/costly-models.md. The counts are simulated, at
# contact = 0.5, recovery = 0.15, first = 0.003 and reported = 0.3.
studies:
  outbreak:
    model:
      predict: examples/outbreak/epidemic.py:reported_cases
      vectorized: false
      calls: 150
      args: {days: [3, 6, 9, 12, 15, 18, 21, 24, 27, 30, 33, 36]}
      parameters:
        contact: [0.1, 1.5]
        recovery: [0.02, 0.6]
        first: {distribution: loguniform, a: 1e-4, b: 0.05}
        reported: [0.05, 1]
      noise: {kind: poisson}
    observation: [14, 20, 96, 215, 403, 526, 508, 436, 302, 235, 165, 118]
    fit: {}
