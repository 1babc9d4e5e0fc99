# The EDGES low-band sky spectrum: is there a trough under the foreground, and of what shape?
# See docs/examples/edges-sky.md. Data: Bowman et al., Nature 555, 67 (2018).
# Put figure1_plotdata.csv into data/.
seed: 1
studies:
  edges_sky:
    model:
      builtin: global_21cm
      args:
        frequencies: &frequencies
          file: data/figure1_plotdata.csv
          column: Frequency [MHz]
          where: {Weight: 1}
          source: https://loco.lab.asu.edu/edges/edges-data-release/
        trough: flattened
        foreground: true  # five terms, each coefficient N(0, (1e5 K)²)
        sigma: 0.025      # K
    observation: {<<: *frequencies, column: "a: Tsky [K]"}
    select:
      maps: false  # the principal axes would show only the foreground
      plot: {x: *frequencies, x_label: frequency (MHz), y_label: sky temperature (K)}
      candidates:
        trough: {prior: given}
        none:
          prior: given
          model:
            builtin: global_21cm
            args: {frequencies: *frequencies, trough: none, foreground: true, sigma: 0.025}
    infer: {simulations: 30000}
