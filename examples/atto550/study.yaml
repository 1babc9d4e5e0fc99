# The fluorescence decay of Atto550 on DNA: how many lifetimes? See docs/examples/atto550.md.
# Data: Steffen et al. (2016), MIT licence. Put Atto550_DNA.txt and irf.txt into data/.
seed: 1
studies:
  atto550_constant:  # every channel weighs the same, as in the authors' fit
    model: &constant
      predict: lifetimes.py:predict
      args:
        response: &response
          file: data/irf.txt
          column: Data
          rows: [202, 3894]  # the counter recorded nothing outside these channels
          source: https://github.com/RNA-FRETools/Lifefit
        channel_width: 0.02743484  # ns
      parameters: &two
        shift: [-10, 10]
        background: [0, 50]
        amplitude_1: &amplitude [0, 30000]
        lifetime_1: &lifetime [0.1, 10]
        amplitude_2: *amplitude
        lifetime_2: *lifetime
      noise: {kind: gaussian, sigma: 23.3}  # the residual RMS of the two-lifetime fit
    observation: &decay {<<: *response, file: data/Atto550_DNA.txt}
    select:
      maps: false
      plot: &plot
        x: {<<: *decay, column: Chan}
        x_label: channel (0.0274 ns each)
        y_label: photons
      candidates:
        one: &one {prior: given, fix: {amplitude_2: 0, lifetime_2: 1}}
        two: {prior: given}
        three:
          prior: given
          model:
            <<: *constant
            parameters: &three
              shift: [-10, 10]
              background: [0, 50]
              amplitude_1: *amplitude
              lifetime_1: *lifetime
              amplitude_2: *amplitude
              lifetime_2: *lifetime
              amplitude_3: *amplitude
              lifetime_3: *lifetime

  atto550_poisson:  # the noise that counts really have
    model: &poisson {<<: *constant, noise: {kind: poisson}}
    observation: *decay
    select:
      maps: false
      plot: *plot
      candidates:
        one: *one
        two: {prior: given}
        three: {prior: given, model: {<<: *poisson, parameters: *three}}
