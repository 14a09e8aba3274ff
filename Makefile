PYTHON ?= python3
TOOLS ?= $(CURDIR)/.venv-tools

.PHONY: demo console test test-tools lint bench

demo: .venv-demo/.installed
	rm -f .bdi/demo.db*
	mkdir -p .bdi
	.venv-demo/bin/bdi run examples/water/water.bdi --host examples/water/host.py \
		--journal .bdi/demo.db --durability batch
	.venv-demo/bin/bdi replay -q .bdi/demo.db

console: .venv-console/.installed
	.venv-console/bin/python examples/console/start.py $(FLAGS)

test: .venv/.installed
	.venv/bin/python -m pytest -q -n auto -m "not slow and not tools" $(TESTS)
	@echo 'Not run here: the tests that need Chromium, Graphviz, Mosquitto or Temporal (make test-tools),'
	@echo 'and the slow ones (.ci/run).'

test-tools: .venv/.installed
	tests/install-tools "$(TOOLS)"
	PATH="$$PATH:$(TOOLS)/bin" .venv/bin/python -m pytest -q -n auto --require-tools \
		-m "tools and not slow" $(TESTS)

lint: .venv/.installed
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/bdi fmt --check examples
	.venv/bin/mypy
	.venv/bin/lint-imports

bench: .venv-bench/.installed
	.venv-bench/bin/python -m benchmarks.speed

.venv-bench/.installed: EXTRA = bench
.venv/.installed: EXTRA = dev
.venv-demo/.installed: EXTRA = water
.venv-console/.installed: EXTRA = server
%/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $*
	$*/bin/python -m pip install -q -c constraints.txt -e ".[$(EXTRA)]"
	touch $@
