PYTHON ?= python3
PROFILE ?= cpu
RESULTS ?= $(if $(filter cpu,$(PROFILE)),results,results-$(PROFILE))
WBM_DATA_DIR ?= data
EVERY ?= 1
BIN := .venv/bin
READY := .venv/.installed

comma := ,
space := $() $()
ALL := $(basename $(notdir $(wildcard configs/experiment/*.yaml)))
# The published PDE files are fetched by hand, so their experiment waits for them.
SKIPPED := example first_result headline $(if $(wildcard $(WBM_DATA_DIR)/*_IN.h5),,published)
EXPERIMENTS ?= $(subst $(space),$(comma),$(sort $(filter-out $(SKIPPED),$(ALL))))

# The predicted fields that the report shows: the first seed's, under Cauchy training noise.
PACK = --every $(EVERY) --fields '*-cauchy*[0-9]-seed0-*'

.PHONY: help run test test-slow test-slurm test-gpu setup lint data reproduce figures bench

help:  ## this list
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "make %-11s %s\n", $$1, $$2}' Makefile

run: $(READY)  ## a first result: three losses under Cauchy noise, as a table and a picture
	$(BIN)/python train.py -m experiment=first_result runs_dir=runs/first_result $(ARGS)
	@$(BIN)/wbm report runs/first_result

test: $(READY)  ## the tests
	$(BIN)/pytest -q -n 2 --dist worksteal $(ARGS)

test-slow: $(READY)  ## the tests that install the package, run the notebooks or train at size
	$(BIN)/pytest -q -n 2 --dist worksteal -m slow $(ARGS)

test-slurm: $(READY)  ## the tests on a one-node SLURM; needs root
	scripts/test_slurm.sh -q $(ARGS)

test-gpu: $(READY)  ## the tests on a GPU, and its benchmark
	@$(BIN)/python -c "import sys, torch; torch.cuda.is_available() or sys.exit('make test-gpu needs a GPU, and torch can use none here')"
	$(BIN)/pytest -q -m gpu tests/gpu $(ARGS)
	$(BIN)/python -m benchmarks gpu_step --device cuda

setup: $(READY)  ## install into .venv

# Without --clear, venv keeps an old interpreter. With it, the packages go too.
$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv $$([ "$$($(BIN)/python -V 2>&1)" = "$$($(PYTHON) -V)" ] || echo --clear) .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	@touch $@

lint: $(READY)  ## ruff and mypy
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

data: $(READY)  ## download ETTh1 and ETTh2; ARGS="cifar10 cifar100" for those
	$(BIN)/python scripts/fetch_data.py --data-dir $(WBM_DATA_DIR) $(ARGS)

reproduce: $(READY)  ## train what is missing; takes PROFILE, EXPERIMENTS and ARGS="launcher=slurm"
	$(if $(findstring dry_run=true,$(ARGS))$(wildcard $(RESULTS)/propositions.json),,$(BIN)/wbm propositions --out $(RESULTS))
	$(BIN)/python train.py -m experiment=$(EXPERIMENTS) profile=$(PROFILE) runs_dir=$(RESULTS)/runs picture=false $(ARGS); \
	status=$$?; $(if $(findstring dry_run=true,$(ARGS)),,$(BIN)/wbm pack $(RESULTS)/runs $(PACK) &&) exit $$status

figures: $(READY)  ## rebuild the figures, tables and verdicts from the records
	$(BIN)/wbm report --papers $(RESULTS) --profile $(PROFILE)

bench: $(READY)  ## time the models and losses; ARGS="--official PATH" adds the official CNO
	$(BIN)/python -m benchmarks $(ARGS)
