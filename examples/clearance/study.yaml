# When to take three samples from a new patient, to learn their clearance of theophylline.
# The distributions and the noise are the population's, as examples/theophylline finds them.
# See docs/examples/designs.md.
studies:
  clearance:
    model:
      predict: theophylline.py:concentration
      args: {times: [1, 4, 12], dose: 4.5}
      parameters:
        ka: {distribution: lognorm, s: 0.76, scale: 1.55}
        clearance: {distribution: lognorm, s: 0.30, scale: 0.040}
        volume: {distribution: lognorm, s: 0.148, scale: 0.457}
      noise: {kind: gaussian, sigma: 0.62, relative: 0.066}
    design:
      prior: given
      about: [clearance]
      optimize: {arg: times, bounds: [0.25, 24], spacing: 0.5}
      alternatives:
        absorption: {args: {times: [0.25, 1, 2]}}
        spread: {args: {times: [0.5, 4, 20]}}
        late: {args: {times: [12, 18, 24]}}
