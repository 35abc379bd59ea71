# Needs Python 3.11, a JDK (17 or later) and Maven. Everything else is installed into .venv.
PYTHON ?= python3
BIN := .venv/bin
FUZZ_SECONDS ?= 600
# Maven's own JVM lives too briefly to repay the optimising compiler.
export MAVEN_OPTS ?= -XX:TieredStopAtLevel=1 -XX:+UseSerialGC
UV_VERSION := 0.13.15
BUILD_INPUTS := pyproject.toml constraints.txt hatch_build.py \
	$(wildcard core/rankloop_core/proto/*.proto) \
	$(shell find scorer -name target -prune -o -type f \( -name pom.xml -o -path '*/src/main/*' \) -print)

.PHONY: install demo test test-quick fuzz lint wheel pins

install: .venv/installed

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv==$(UV_VERSION)

.venv/installed: $(BUILD_INPUTS) | $(BIN)/uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode \
		--constraints constraints.txt --reinstall-package rankloop --editable '.[all]' --group dev
	$(BIN)/python -m compileall -q core dags deploy ingest model sandbox tasks validation
	touch $@

demo: install
	$(BIN)/rankloop demo

test: install
	mvn --batch-mode --file scorer/pom.xml verify
	$(BIN)/pytest --numprocesses 2 --dist loadscope --no-loadscope-reorder

test-quick: install
	$(BIN)/pytest --numprocesses 2 --dist loadscope -m "not slow"

fuzz: install
	$(BIN)/python -m tests.fuzz --seconds $(FUZZ_SECONDS)
	mvn --batch-mode --file scorer/pom.xml package -Dgroups=fuzz -Dfuzz.seconds=$(FUZZ_SECONDS)

bench-%: install
	$(BIN)/python -m benchmarks.$* $(ARGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/hadolint Dockerfile
	mvn --batch-mode --quiet --file scorer/pom.xml --activate-profiles benchmarks checkstyle:check

wheel: | $(BIN)/uv
	$(BIN)/uv build --wheel

# Pins what pyproject.toml newly asks for. Delete constraints.txt first to upgrade everything.
pins: | $(BIN)/uv
	$(BIN)/uv pip compile --quiet pyproject.toml --extra all --extra gpu --group dev --universal \
		--python-version 3.11 --no-annotate --no-header --output-file constraints.txt
