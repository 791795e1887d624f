PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed

.PHONY: demo test test-editors test-install test-remote test-windows lint vscode

demo: $(INSTALLED)
	@$(BIN)/lsp-llm complete --show examples/inventory.py:17

# Many tests wait for a server, so three workers keep two cores busy.
test: $(INSTALLED)
	$(BIN)/pytest -q --numprocesses 3 --dist loadfile

test-editors: $(INSTALLED)
	$(BIN)/pip install --quiet --editable '.[editors]'
	tests/editors/install.sh
	tests/editors/install_checkers.sh
	tests/editors/vscode/install.sh
	npm --prefix editors/vscode run lint
	$(BIN)/pytest -q tests/editors

test-install: $(INSTALLED)
	$(BIN)/pip install --quiet pipx
	tests/install/install.sh
	$(BIN)/pytest -q tests/install

test-remote: $(INSTALLED)
	tests/remote/install.sh
	$(BIN)/pytest -q tests/remote/real

# With ENGINE=no, llama.cpp is not cross-compiled, and the tests that load a model are left out.
test-windows: $(INSTALLED)
	tests/windows/run.sh $(if $(filter no,$(ENGINE)),--no-engine)

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy --platform win32
	$(BIN)/lint-imports

vscode:
	npm --prefix editors/vscode ci --no-audit --no-fund
	npm --prefix editors/vscode run package

$(INSTALLED): pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/python install.py --engine-only --prefix .cache
	$(BIN)/pip install --quiet --editable '.[dev,bench]'
	$(BIN)/python -m compileall -q lsp_llm
	touch $@
