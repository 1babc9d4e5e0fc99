# The capacity of a table: how much does a cell's response tell about the dose it was given?
# From this folder: priorsmith --cores 2 --configfile study.yaml
studies:
  doses:
    model:
      channel: responses.csv  # one row for each dose; made-up numbers, typed to two decimals
    prior: {}
