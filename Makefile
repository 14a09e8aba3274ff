PYTHON ?= python3
TOOLS ?= $(CURDIR)/.venv-tools
COMPILED = build/compiled
compile = rm -rf $(COMPILED) && BDI_COMPILE=1 $(1)/bin/python -m pip install -q --no-deps --target $(COMPILED) .

.PHONY: demo console test test-tools lint bench wheel test-compiled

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

wheel: .venv/.installed
	BDI_COMPILE=1 .venv/bin/python -m pip wheel -q --no-deps --wheel-dir dist .

test-compiled: .venv/.installed
	$(call compile,.venv)
	cp -r README.md pyproject.toml benchmarks docs examples tests $(COMPILED)
	cd $(COMPILED) && PYTHONPATH="$$PWD" "$(CURDIR)/.venv/bin/python" \
		-m pytest -q -n auto -m "not slow and not tools" $(TESTS)

bench: .venv-bench/.installed
	$(call compile,.venv-bench)
	mkdir -p build/release
	git archive 5fc5af6 bdi lang plans experts | tar -x -C build/release
	.venv-bench/bin/python -m benchmarks.speed --compiled $(COMPILED) --release build/release $(ROWS)

.venv-bench/.installed: EXTRA = bench
.venv/.installed: EXTRA = dev
.venv-demo/.installed: EXTRA = water
.venv-console/.installed: EXTRA = server
%/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $*
	$*/bin/python -m pip install -q -c constraints.txt -e ".[$(EXTRA)]"
	touch $@
