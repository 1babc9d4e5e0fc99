# Which of histone H4's 32 acetylation steps have a rate of their own?
# See docs/examples/blasi.md. Model and data: Blasi et al., Cell Systems 2, 49 (2016).
# Put the PEtab problem of petab_select's test case 0009 into data/blasi/.
studies:
  blasi:
    model:
      petab: data/blasi/petab_problem.yaml
      estimate: ["a_*_*"]
    select:
      search: {criterion: aicc, fix: {"a_*_*": [1]}}
