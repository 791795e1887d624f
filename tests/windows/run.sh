#!/usr/bin/env bash
# Runs this folder's tests under Wine. After an optional --no-engine, arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/../.."

if [[ ${1:-} == --no-engine ]]; then
    tests/windows/install.sh
    set -- --ignore=tests/windows/test_engine.py "${@:2}"
else
    tests/windows/install.sh --engine
    model=$(.venv/bin/python -c "from tests.conftest import TEST_MODEL; print(TEST_MODEL)")
    LSP_LLM_TEST_MODEL="Z:$(.venv/bin/lsp-llm pull "$model" | tail -n 1)"
    export LSP_LLM_TEST_MODEL
fi
# Wine deletes what a link points to, so it must never empty a --basetemp that Linux has used.
unset PYTEST_ADDOPTS
trap 'tests/windows/wine.sh --wait' EXIT
tests/windows/wine.sh python -m pytest -q -p no:cacheprovider tests/windows "$@"
