# Does puromycin change an enzyme's top rate, or its affinity? See docs/examples/puromycin.md.
# Data: Treloar (1974), in Bates and Watts (1988). Put Puromycin.csv into data/.
studies:
  puromycin:
    observation: &table
      file: data/Puromycin.csv
      column: rate
      source: https://vincentarelbundock.github.io/Rdatasets/csv/datasets/Puromycin.csv
    model:
      predict: enzyme.py:rate
      args:
        conc: {<<: *table, column: conc}
        state: {<<: *table, column: state}
      parameters:
        V: [50, 400]
        K: {distribution: loguniform, a: 0.005, b: 0.5}
        delta_V: [-100, 100]
        delta_log_K: [-2, 2]
        sigma: {distribution: loguniform, a: 1, b: 100}
      noise: {kind: gaussian, sigma: sigma}
    fit:
      profiles: true
      predict: {args: {conc: [2, 2], state: [treated, untreated]}}
      derived: {treated_V: enzyme.py:treated_top_rate}
      plot: {x_label: substrate (ppm), y_label: rate (counts/min/min)}
    select:
      maps: false
      plot: {x_label: substrate (ppm), y_label: rate}
      candidates:
        both: {prior: given}
        top_rate: {prior: given, fix: {delta_log_K: 0}}
        affinity: {prior: given, fix: {delta_V: 0}}
        neither: {prior: given, fix: {delta_V: 0, delta_log_K: 0}}
