# Hare and lynx pelts of the Hudson's Bay Company, 1900 to 1920. See docs/examples/lynx-hare.md.
# Data and priors: posteriordb (Magnusson et al.), BSD-3. table.py writes data/pelts.csv.
studies:
  lynx_hare:
    observation: &table
      file: data/pelts.csv
      column: pelts
      source: https://github.com/stan-dev/posteriordb
    model:
      predict: cycles.py:pelts
      args:
        year: {<<: *table, column: year}
        species: {<<: *table, column: species}
      parameters:
        growth: &rate {distribution: truncnorm, loc: 1, scale: 0.5, a: -2, b: .inf}
        predation: &meeting {distribution: truncnorm, loc: 0.05, scale: 0.05, a: -1, b: .inf}
        death: *rate
        conversion: *meeting
        first_hare: &first {distribution: lognorm, s: 1, scale: 10}
        first_lynx: *first
        sigma: {distribution: lognorm, s: 1, scale: 0.36787944}
      groups:
        sigma: {by: species}
      noise: {kind: lognormal, sigma: sigma}
    fit:
      predict: {args: {year: [1925]}}
      plot: {y_label: thousands of pelts}
