# Which band should REACH observe, if its antenna spans a factor of three in frequency?
# Five foreground terms are nuisances. See docs/examples/designs.md.
studies:
  reach_band:
    model:
      builtin: global_21cm
      args: {trough: gaussian, foreground: true, band: [50, 150], channels: 100, hours: 100}
    design:
      prior: given
      about: [amplitude, centre, width]
      optimize:
        arg: band
        among: [[30, 90], [40, 120], [50, 150], [55, 165], [60, 180], [70, 210], [80, 240]]
      alternatives:
        50-150: {args: {band: [50, 150]}}
        55-165: {args: {band: [55, 165]}}
        60-180: {args: {band: [60, 180]}}
        70-210: {args: {band: [70, 210]}}
