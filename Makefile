# Each target sets up what it needs in a virtual environment beside this file.
PYTHON ?= python3
TORCH_TESTS = tests/test_sb3.py tests/evaluation/test_trained_models.py tests/training/test_scripts.py
TORCH_TESTS += tests/wrappers/test_every_door.py
TORCH_TESTS += tests/arena/test_arena_libraries.py tests/players/test_every_way.py tests/test_surface.py
PAGE_TESTS = tests/render/test_page.py tests/render/test_other_browsers.py
SCREEN_TESTS = tests/interactive/test_real_screens.py
DOCS_TESTS = tests/test_docs.py tests/cli/test_compile.py
LONG_TESTS = tests/arena/test_arena_proofs.py tests/arena/test_arena_review.py tests/suite/test_baselines.py
QUICK_TESTS = -n 2 --dist worksteal
QUICK_TESTS += $(addprefix --ignore=,$(TORCH_TESTS) tests/jax_engine $(PAGE_TESTS) $(SCREEN_TESTS) $(DOCS_TESTS) $(LONG_TESTS))
RECENT = -c 'import sys; sys.exit(sys.version_info < (3, 11))'

# uv installs ten times as fast as pip, but has to be told where pip finds its files.
UV := $(shell command -v uv)
UV_INSTALL = $(UV) pip install --python $(1)/bin/python $(addprefix --find-links=,$(PIP_FIND_LINKS))
install = $(if $(UV),$(UV_INSTALL),$(1)/bin/python -m pip install) --quiet

# Keep a virtual environment only if its Python works and is recent enough.
define new_venv
$(1)/bin/python $(RECENT) 2>/dev/null || { \
	$(PYTHON) $(RECENT) || { echo "Python 3.11 or newer is needed: make PYTHON=python3.12"; exit 1; }; \
	$(PYTHON) -m venv --clear $(1); }
endef

.PHONY: run play docs test lint test-docs test-page test-screens test-torch test-jax test-ray test-install
.PHONY: test-long test-windows test-windows-short

run: .venv/core.stamp
	.venv/bin/snake-env watch $(ARGS)

play: .venv/core.stamp
	.venv/bin/snake-env play $(ARGS)

docs: .venv/dev.stamp
	.venv/bin/zensical build --clean --strict

test: .venv/dev.stamp
	.venv/bin/pytest $(QUICK_TESTS) $(ARGS)

test-torch: .venv/dev.stamp
	.venv/bin/pytest $(TORCH_TESTS)

test-long: .venv/dev.stamp
	.venv/bin/pytest $(LONG_TESTS)

test-jax: .venv/dev.stamp
	.venv/bin/pytest tests/jax_engine

test-docs: docs
	.venv/bin/pytest $(DOCS_TESTS)

# Needs npm and Chromium. Firefox and WebKit are tested if they and their drivers are installed.
test-page: .venv/dev.stamp
	npx --yes @biomejs/biome@2.6.11 ci --error-on-warnings snake_env/render/page
	.venv/bin/pytest $(PAGE_TESTS)

# Needs Xvfb and xdotool.
test-screens: .venv/dev.stamp
	.venv/bin/pytest $(SCREEN_TESTS)

lint: .venv/dev.stamp
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy

# Also runs the environment's own tests, under the Gymnasium that RLlib pins.
test-ray: .venv-ray/stamp
	.venv-ray/bin/pytest tests/evaluation/test_ray.py tests/api tests/test_env.py tests/test_vector.py \
		tests/engine/test_observations.py tests/rules/test_options.py tests/render
	.venv-ray/bin/pytest tests/players/test_every_way.py -k ray

test-install: .venv/dev.stamp
	PYTHON=$(PYTHON) INSTALL="$(call install,venv)" .ci/test-install

# These two need Wine, Xvfb and micromamba. The first runs what `make test` does.
test-windows: .venv/dev.stamp
	.ci/test-windows $(QUICK_TESTS) $(ARGS)

test-windows-short: .venv/dev.stamp
	.ci/test-windows --short

.venv/core.stamp: pyproject.toml
	$(call new_venv,.venv)
	$(call install,.venv) --editable .
	touch $@

.venv/dev.stamp: pyproject.toml requirements-dev.txt
	$(call new_venv,.venv)
	$(call install,.venv) --requirement requirements-dev.txt
	touch $@ .venv/core.stamp

.venv-ray/stamp: pyproject.toml requirements-ray.txt
	$(call new_venv,.venv-ray)
	$(call install,.venv-ray) --requirement requirements-ray.txt
	touch $@
