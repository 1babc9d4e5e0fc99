# When to take fifteen blood samples in a day, a quarter of an hour apart at least.
# The problem is from Ryan et al. (2014) and Overstall and Woods (2017). See docs/examples/designs.md.
studies:
  sampling_times:
    model:
      predict: pk.py:concentration
      args:                                              # the published design, to compare with
        times: [0.185, 0.439, 0.692, 0.942, 1.216, 4.513, 4.764, 5.015, 5.890, 12.769,
                20.566, 22.067, 23.248, 23.498, 23.949]
      parameters:                                        # each logarithm has a variance of 0.05
        ke: {distribution: lognorm, s: 0.223607, scale: 0.1}
        ka: {distribution: lognorm, s: 0.223607, scale: 1}
        volume: {distribution: lognorm, s: 0.223607, scale: 20}
      noise: {kind: gaussian, sigma: 0.316228, relative: 0.1}
    design:
      prior: given
      optimize: {arg: times, count: 15, bounds: [0, 24], spacing: 0.25}
