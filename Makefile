# make demo [FILE=path]   count a file's bytes, on the GPU if there is one
# make test [TESTS=args]  run every C and Python test; TESTS goes to pytest
# make dist               put an sdist and this Python's manylinux wheel into dist/
# make test-install       install those in every way and on every Python; TESTS goes to pytest
# make install            only set up: .venv with Cupric and what its tests need
# make bench [BENCH=args] race Cupric against its peers; BENCH goes to bench/run.py
# make fuzz [DURATION=s]  fuzz each reader of images, by default for 600 s; needs clang with libFuzzer
# make record             on a GPU, record again the results that the CPU device is compared with
# make clean              remove build/, dist/ and .venv, as is needed before naming another PYTHON=
#
# With OFFLINE=1 nothing is downloaded and there is no .venv: the machine's own CMake, Python packages and CUDA
# toolkit are used, Cupric is installed under build/, and the comparisons with NVIDIA's headers and bindings are
# left out.

PYTHON ?= python3
WERROR ?= OFF

# A file's name is text, even with a $ in it.
override FILE := $(value FILE)
ifneq ($(filter ~/%,$(firstword $(FILE))),)
override FILE := $(subst ^~,$(HOME),^$(FILE))
endif
export FILE

ifdef OFFLINE
BUILD := build/offline
RUN_PYTHON := PYTHONPATH="$$PWD/$(BUILD)/site$${PYTHONPATH:+:$$PYTHONPATH}" $(PYTHON)
SAMPLE := $(BUILD)/site/cupric/_native.*.so
PYTEST_FLAGS := --ignore-glob='*/conformance/test_vendor_*.py'

install:
	@echo "Building Cupric into $(BUILD)"
	@cmake -S . -B $(BUILD) -DCUPRIC_PYTHON=ON -DCUPRIC_WERROR=$(WERROR) \
	    -DPython_EXECUTABLE="$$($(PYTHON) -c 'import sys; print(sys.executable)')" >/dev/null
	@cmake --build $(BUILD) --parallel $$(nproc) >$(BUILD)/log || { cat $(BUILD)/log; exit 1; }
	@rm -rf $(BUILD)/site && cmake --install $(BUILD) --prefix $(BUILD)/site >/dev/null
else
BUILD := build/venv
IN_VENV := VIRTUAL_ENV="$$PWD/.venv" PATH="$$PWD/.venv/bin:$$PATH"
RUN_PYTHON := $(IN_VENV) python
SAMPLE := .venv/lib/python3*/site-packages/nvidia/cu13/lib/libnvrtc.so.13
BUILDING := SKBUILD_BUILD_DIR=$(BUILD) SKBUILD_CMAKE_DEFINE="CUPRIC_PYTHON=ON;CUPRIC_TESTS=ON;CUPRIC_WERROR=$(WERROR)"

install: .venv/requirements-dev.txt
	@echo "Building Cupric into .venv"
	@$(BUILDING) $(RUN_PYTHON) -m pip install --quiet --no-build-isolation --no-deps --force-reinstall .

dist: .venv/requirements-dist.txt
	@echo "Building Cupric into dist"
	@rm -rf dist build/dist
	@$(BUILDING) $(RUN_PYTHON) -m build --quiet --no-isolation --sdist --wheel --outdir build/dist >/dev/null
	@$(RUN_PYTHON) -m auditwheel repair --wheel-dir dist build/dist/*.whl
	@mv build/dist/*.tar.gz dist

test-install: dist
	@$(RUN_PYTHON) -m pytest --numprocesses=2 --maxschedchunk=1 tests/install $(TESTS)

.venv/requirements-dist.txt: requirements-dist.txt | .venv/requirements-dev.txt
	.venv/bin/python -m pip install --quiet --requirement $<
	@cp $< $@

.venv/requirements-dev.txt: requirements-dev.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 10) and "Cupric needs Python 3.10 or later; name one with PYTHON=")'
	$(PYTHON) -m venv .venv
	.venv/bin/python -m pip install --quiet --requirement $<
	@cp $< $@

# NVIDIA's bindings stay out of .venv, where they would turn Cupric's `cuda.*` names off.
test: build/conformance/requirements.txt
build/conformance/requirements.txt: requirements-conformance.txt | .venv/requirements-dev.txt
	@echo "Fetching NVIDIA's headers and bindings into $(@D)"
	@rm -rf $(@D)
	@.venv/bin/python -m pip install --quiet --no-deps --target $(@D)/site --requirement $<
	@mv $(@D)/site/nvidia/cu13/include $(@D)/include
	@rm -rf $(@D)/site/nvidia*
	@cp $< $@

# Other people's programs get an environment that also sees NVIDIA's bindings, and .venv's NumPy and libraries.
test: build/clients/requirements.txt
build/clients/requirements.txt: requirements-clients.txt | .venv/requirements-dev.txt
	@echo "Fetching the clients into $(@D)"
	@.venv/bin/python -m venv --clear --without-pip $(@D)
	@.venv/bin/python -m pip --python $(@D) install --quiet --no-deps --no-compile --requirement $<
	@printf '%s\n' "$$PWD"/build/conformance/site "$$PWD"/.venv/lib/python3*/site-packages \
	    >"$$(echo $(@D)/lib/python3*/site-packages)/beside.pth"
	@cp $< $@

bench: build/peers/requirements.txt
build/peers/requirements.txt: requirements-bench.txt | .venv/requirements-dev.txt
	@echo "Fetching the peers into $(@D)"
	@rm -rf $(@D)
	@.venv/bin/python -m pip install --quiet --no-deps --target $(@D) --requirement $<
	@cp $< $@
endif

demo: install
	@CUPRIC_DEVICE=$${CUPRIC_DEVICE:-auto} $(RUN_PYTHON) -m cupric run $(if $(OFFLINE),$(PYTHON),python) \
	    examples/histogram.py -- "$${FILE:-$$(ls $(SAMPLE))}"

test: install
	@$(RUN_PYTHON) -m pytest --build-dir=$(BUILD) $(PYTEST_FLAGS) $(TESTS)

bench: install
	@$(RUN_PYTHON) bench/run.py --build=$(BUILD) $(BENCH)
	@$(IN_VENV) $(BUILD)/bin/bench_saxpy

DURATION ?= 600
FUZZERS ?= ptx elf fatbin
FUZZ_FLAGS := -O1 -g -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all
fuzz: install
	@cmake -S . -B build/fuzz -DCMAKE_C_COMPILER=clang -DCMAKE_BUILD_TYPE=Debug -DCMAKE_C_FLAGS="$(FUZZ_FLAGS)" >/dev/null
	@cmake --build build/fuzz --target $(FUZZERS:%=fuzz_%) >/dev/null
	@$(RUN_PYTHON) -m pytest -q --build-dir=$(BUILD) --basetemp=build/fuzz/seeds tests/python/device/ptx/test_fuzz_seeds.py
	@cd build/fuzz && for name in $(FUZZERS); do mkdir -p corpus/$$name && bin/fuzz_$$name -close_fd_mask=1 \
	    -max_total_time=$(DURATION) -timeout=30 -max_len=32768 corpus/$$name seeds/$$name || exit; done

record: install
	@$(RUN_PYTHON) tests/python/device/ptx/recording.py

clean:
	rm -rf build dist .venv

.PHONY: demo test dist test-install install bench fuzz record clean
.DEFAULT_GOAL := install
