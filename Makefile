# Python targets install ctopk, and what they need, into $(VENV). `make help` lists the targets.
PYTHON ?= python3
VENV ?= .venv
BUILD ?= build
# Installs this extra in place of the target's own, as in `make test EXTRA=test-all`.
EXTRA ?=
ARGS ?=

# Packages are installed without bytecode, so every process would compile its imports again.
unexport PYTHONDONTWRITEBYTECODE

BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip --disable-pip-version-check
PYTEST := $(BIN)/python -m pytest -n auto --maxprocesses 8 --dist loadgroup
BUILT := $(VENV)/built
LIBRARY := $(shell find src/simd -name '*.[ch]')
CYTHON := $(wildcard src/*.pyx src/binding/*.pxi ctopk/*.pxd)
ALL_C := $(shell find src tests examples benches -name '*.[ch]' -o -name '*.cpp')
COMPILING := compiling ctopk, which takes about two minutes
extra = $(VENV)/extra-$(or $(EXTRA),$(1))

.PHONY: help install demo test test-matrix bench lint format fuzz size clean
.NOTPARALLEL:

help: ## list the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "make %-11s %s\n", $$1, $$2}' Makefile

install: $(if $(EXTRA),$(call extra)) $(BUILT) ## build ctopk and install it, editable, in .venv

demo: install ## run a small example
	$(BIN)/python examples/demo.py

test: $(call extra,test) $(BUILT) ## run the tests; ARGS go to pytest
	$(PYTEST) -m "not matrix" $(ARGS)

test-matrix: $(call extra,test-matrix) $(BUILT) ## test other compilers, platforms and installers
	$(PYTEST) -o testpaths=tests/builds -m matrix $(ARGS)

bench: $(call extra,bench) $(BUILT) ## compare with other libraries; ARGS go to python -m benches
	$(BIN)/python -m benches $(ARGS)

lint: $(call extra,dev) ## check style and types
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	PATH="$(abspath $(BIN)):$$PATH" cython-lint $(CYTHON)
	@$(BIN)/clang-format --dry-run --Werror $(ALL_C)
	$(BIN)/mypy

format: $(call extra,dev) ## rewrite the Python and C sources in the project's style
	$(BIN)/ruff check --select I --fix .
	$(BIN)/ruff format .
	@$(BIN)/clang-format -i $(ALL_C)

FUZZ_SECONDS ?= 60
FUZZ_CC ?= clang
# Hiding the optimizer turns off forced inlining, which takes minutes to compile under sanitizers.
FUZZ_FLAGS := -O1 -U__OPTIMIZE__ -gline-tables-only -fsanitize=fuzzer,address,undefined \
	-fno-sanitize-recover=all -fno-sanitize-coverage=trace-cmp \
	-DWITH_EXTENSION -DCTOPK_ASSERTIONS -DCTOPK_THREAD_WORK=1 -DCTOPK_PIECE_LENGTH=fuzz_piece \
	-DCTOPK_SHORT_STEPS
FUZZ_SOURCES := $(filter-out tests/c/main.c tests/c/test_%,$(wildcard tests/c/*.c))

fuzz: $(BUILD)/fuzz ## fuzz the C API for FUZZ_SECONDS (needs clang); ARGS go to libFuzzer
	mkdir -p $(BUILD)/corpus
	$< $(BUILD)/corpus -max_total_time=$(FUZZ_SECONDS) -max_len=512 -len_control=0 -timeout=120 \
		-artifact_prefix=$(BUILD)/ $(ARGS)

$(BUILD)/fuzz: $(LIBRARY) $(FUZZ_SOURCES) $(wildcard tests/c/*.h src/native/*.[ch])
	@echo "Compiling the fuzzer, which takes about a minute..."
	mkdir -p $(BUILD)
	$(FUZZ_CC) $(FUZZ_FLAGS) -pthread -Isrc/simd $(FUZZ_SOURCES) -lm -o $@

size: ## print the C library's code size and compile time with CC
	@echo "Compiling the C library, which takes about half a minute..."
	@bash .ci/size $(CC)

clean: ## remove everything that these targets made
	rm -rf $(VENV) $(BUILD) dist *.egg-info ctopk/*.so

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(BUILT): $(LIBRARY) $(CYTHON) $(wildcard src/native/*.[ch]) setup.py pyproject.toml | $(BIN)/python
	@echo "Installing into $(VENV) and $(COMPILING)..."
	$(PIP) install --quiet --no-compile --editable .
	touch $@

# OpenVINO, a benchmark peer, reports its use over the network unless that package is removed.
$(VENV)/extra-%: pyproject.toml | $(BIN)/python
	@echo "Installing the packages of the extra '$*' into $(VENV), and $(COMPILING)..."
	$(PIP) install --quiet --no-compile --editable ".[$*]"
	$(PIP) uninstall --quiet --quiet --yes openvino-telemetry
	touch $@ $(BUILT)
