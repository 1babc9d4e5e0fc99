PYTHON ?= python3
CORES ?= 2
DATA ?= data
LOWEST ?= .venv-lowest
PLAIN_TESTS := not slurm and not install and not conda
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: results test test-long lint test-slurm test-install test-conda test-lowest peers benchmark schema site

results: $(INSTALLED)
	$(BIN)/snakemake --cores $(CORES)

test: lint site
	$(BIN)/pytest -n $(CORES) --dist worksteal -m "not long and $(PLAIN_TESTS)"

# The tests that take the most time for what they add: kills, coverage over seeds, learnt priors.
test-long: $(INSTALLED)
	$(BIN)/pytest -n $(CORES) --dist worksteal -m long

lint: $(INSTALLED)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# Needs root and Debian's slurmctld, slurmd, slurm-client and munge.
test-slurm: $(INSTALLED)
	tests/slurm/with-slurm $(BIN)/pytest -m slurm

# Installs the wheel, and the git URL, each into a new environment.
test-install: $(INSTALLED)
	$(BIN)/pytest -m install

# Runs a study with --sdm conda, from the checkout and from a wheel. Needs `conda` on the PATH.
test-conda: $(INSTALLED)
	$(BIN)/pytest -m conda

# The suite on the oldest release of each dependency that pyproject.toml allows.
test-lowest: $(LOWEST)/installed
	$(LOWEST)/bin/pytest -n $(CORES) --dist worksteal -m "$(PLAIN_TESTS)" $(TESTS)

$(LOWEST)/installed: pyproject.toml
	$(PYTHON) -m venv $(LOWEST)
	$(LOWEST)/bin/python tests/lowest.py > $(LOWEST)/lowest.txt
	$(LOWEST)/bin/pip install --quiet -c $(LOWEST)/lowest.txt -e ".[arviz,petab,test]"
	touch $@

# The other tools that benchmarks/ compares with.
peers: $(INSTALLED)
	$(BIN)/pip install --quiet -c constraints.txt -e ".[peers]"

# Every feature through every interface, then beside its peers. It needs two idle cores.
benchmark: peers
	$(BIN)/python benchmarks/breadth.py
	$(BIN)/python benchmarks/workflow.py
	$(BIN)/python benchmarks/examples.py --data $(DATA)
	$(BIN)/python benchmarks/petab_problems.py suite likelihoods --data $(DATA)/petab
	$(BIN)/python benchmarks/priors.py --limit 10
	$(BIN)/python benchmarks/design_pyro.py --seconds 16
	$(BIN)/python benchmarks/evidence.py --data $(DATA) --limit 60
	$(BIN)/python benchmarks/fit.py --data $(DATA)
	$(BIN)/python benchmarks/search.py
	$(BIN)/python benchmarks/inference.py peers --budgets 2000 10000

schema: $(INSTALLED)
	$(BIN)/priorsmith schema > config/schema.json
	$(BIN)/python docs/make_reference.py

# The manual, in site/. A broken link fails.
site: $(INSTALLED)
	$(BIN)/mkdocs build --strict

$(INSTALLED): pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -c constraints.txt -e ".[arviz,docs,petab,test]"
	$(BIN)/python -m compileall -q src
	touch $@
