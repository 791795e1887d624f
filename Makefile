PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed

.PHONY: demo test lint

demo: $(INSTALLED)
	@cat examples/inventory.py
	@$(BIN)/lsp-llm complete examples/inventory.py

test: $(INSTALLED)
	$(BIN)/pytest -q

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(INSTALLED): pyproject.toml
	@echo "Installing into .venv. The first time, this compiles llama.cpp: about 7 minutes on two cores."
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	CMAKE_ARGS="-DLLAVA_BUILD=OFF $$CMAKE_ARGS" $(BIN)/pip install --quiet --editable '.[dev,bench]'
	touch $@
