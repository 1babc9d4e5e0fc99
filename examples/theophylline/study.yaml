# Theophylline in twelve subjects, each with rates of their own. See docs/examples/theophylline.md.
# Data: Boeckmann, Sheiner and Beal (1994). Put Theoph.csv into data/.
studies:
  theophylline:
    observation: &table
      file: data/Theoph.csv
      column: conc
      where: {Time: {above: 0}}
      source: https://vincentarelbundock.github.io/Rdatasets/csv/datasets/Theoph.csv
    model:
      predict: absorption.py:concentration
      args:
        time: {<<: *table, column: Time}
        dose: {<<: *table, column: Dose}
      parameters:
        ka: {distribution: loguniform, a: 0.5, b: 5}
        CL: {distribution: loguniform, a: 0.01, b: 0.1}
        V: {distribution: loguniform, a: 0.2, b: 1}
        a: {distribution: loguniform, a: 0.05, b: 2}
        b: {distribution: loguniform, a: 0.02, b: 0.4}
      groups:
        ka: {by: Subject, spread: [0.02, 1.5]}
        CL: {by: Subject, spread: [0.02, 0.8]}
        V: {by: Subject, spread: [0.02, 0.8]}
      noise: {kind: gaussian, sigma: a, relative: b}
    fit:
      predict: {args: {time: [48]}}
      derived: {half_life: absorption.py:half_life}
      plot: {x_label: hours, y_label: theophylline (mg/L)}
