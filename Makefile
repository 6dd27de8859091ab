# make demo [FILE=path]   count a file's bytes, on the GPU if there is one
# make test [TESTS=args]  run every C and Python test; TESTS goes to pytest
# make install            only set up: .venv with Cupric and what its tests need
# make dist               put an sdist and this Python's manylinux wheel into dist/
# make test-install       install those in every way and on every Python; TESTS goes to pytest
# make test-newest        run the tests that compile, on the CPU device, with what `pip install .[cu13]` gives today
# make sanitize           run the tests under ASan and UBSan, then under TSan
# make coverage           measure line coverage on the CPU device, and fail under 90%
# make faults, races, properties, soak [DURATION=s] [SEED=n]
#                         run the long form of those tests
# make fuzz [DURATION=s]  fuzz each of FUZZERS, by default all; needs clang with libFuzzer
# make bench [BENCH=args] race Cupric against its peers; BENCH goes to bench/run.py
# make record             on a GPU, record again the results that the CPU device is compared with
# make record-api         record again the names and layouts that must not change by accident
# make clean              remove build/, dist/ and .venv, as is needed before naming another PYTHON=
#
# With OFFLINE=1 nothing is downloaded and there is no .venv: the machine's own CMake, Python packages and CUDA
# toolkit are used, Cupric is installed under build/, and the tests marked `downloads` are left out.
#
# With WITH=address, thread or coverage, Cupric is built with that instrumentation, in a folder of its own.

PYTHON ?= python3
WERROR ?= OFF

# A file's name is text, even with a $ in it.
override FILE := $(value FILE)
ifneq ($(filter ~/%,$(firstword $(FILE))),)
override FILE := $(subst ^~,$(HOME),^$(FILE))
endif
export FILE

# Tools and downloads

ifdef OFFLINE
BASE_PYTHON := $(PYTHON)
PYTEST_FLAGS := --offline
else
IN_VENV := VIRTUAL_ENV="$$PWD/.venv" PATH="$$PWD/.venv/bin:$$PATH"
BASE_PYTHON := $(IN_VENV) python

install: .venv/requirements-dev.txt
.venv/requirements-dev.txt: requirements/dev.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 10) and "Cupric needs Python 3.10 or later; name one with PYTHON=")'
	$(PYTHON) -m venv .venv
	.venv/bin/python -m pip install --quiet --requirement $<
	@cp $< $@

.venv/requirements-dist.txt .venv/requirements-lint.txt: .venv/requirements-%: requirements/% | .venv/requirements-dev.txt
	.venv/bin/python -m pip install --quiet --requirement $<
	@cp $< $@

# NVIDIA's bindings stay out of .venv, where they would turn Cupric's `cuda.*` names off.
test: $(if $(WITH),,build/conformance/requirements.txt)
build/conformance/requirements.txt: requirements/conformance.txt | .venv/requirements-dev.txt
	@echo "Fetching NVIDIA's headers and bindings into $(@D)"
	@rm -rf $(@D)
	@.venv/bin/python -m pip install --quiet --no-deps --target $(@D)/site --requirement $<
	@mv $(@D)/site/nvidia/cu13/include $(@D)/include
	@rm -rf $(@D)/site/nvidia*
	@cp $< $@

# Other people's programs get an environment that also sees NVIDIA's bindings, and .venv's NumPy and libraries.
test: $(if $(WITH),,build/clients/requirements.txt)
build/clients/requirements.txt: requirements/clients.txt | .venv/requirements-dev.txt
	@echo "Fetching the clients into $(@D)"
	@.venv/bin/python -m venv --clear --without-pip $(@D)
	@.venv/bin/python -m pip --python $(@D) install --quiet --no-deps --no-compile --requirement $<
	@printf '%s\n' "$$PWD"/build/conformance/site "$$PWD"/.venv/lib/python3*/site-packages \
	    >"$$(echo $(@D)/lib/python3*/site-packages)/beside.pth"
	@cp $< $@

# CUDA 12, the benchmarks' peers and nvcc stay out of .venv, where every test would see them.
test: $(if $(WITH),,build/cuda12/requirements.txt)
bench: build/peers/requirements.txt
build/cuda12/requirements.txt: requirements/cuda12.txt
build/peers/requirements.txt: requirements/bench.txt
build/toolkit/requirements.txt: requirements/toolkit.txt
$(foreach each,cuda12 peers toolkit,build/$(each)/requirements.txt): | .venv/requirements-dev.txt
	@echo "Fetching the wheels of $^ into $(@D)"
	@rm -rf $(@D)
	@.venv/bin/python -m pip install --quiet --no-deps --target $(@D) --requirement $^
	@cp $^ $@
endif

# Building

define BUILD_WITH_CMAKE
@echo "Building Cupric into $(BUILD)"
@$(IN_VENV) cmake -S . -B $(BUILD) $(if $(OFFLINE),,-G Ninja) -DCUPRIC_PYTHON=ON -DCUPRIC_WERROR=$(WERROR) \
    -DCUPRIC_INSTRUMENT=$(WITH) -DPython_EXECUTABLE="$$($(BASE_PYTHON) -c 'import sys; print(sys.executable)')" >/dev/null
@$(IN_VENV) cmake --build $(BUILD) --parallel $$(nproc) >$(BUILD)/log || { cat $(BUILD)/log; exit 1; }
endef
WITH_PIP := SKBUILD_BUILD_DIR=build/venv SKBUILD_CMAKE_DEFINE="CUPRIC_PYTHON=ON;CUPRIC_TESTS=ON;CUPRIC_WERROR=$(WERROR)"

ifdef WITH
BUILD := build/$(WITH)
RUN_PYTHON := $(IN_VENV) $(BUILD)/bin/instrumented_python
include tests/instrumented/options.mk

install:
	$(BUILD_WITH_CMAKE)
	@site=$$(echo $(BUILD)/lib/python3*/site-packages) && rm -rf $$site/* && \
	    $(IN_VENV) cmake --install $(BUILD) --prefix $$site >/dev/null
else ifdef OFFLINE
BUILD := build/offline
RUN_PYTHON := PYTHONPATH="$$PWD/$(BUILD)/site$${PYTHONPATH:+:$$PYTHONPATH}" $(PYTHON)

install:
	$(BUILD_WITH_CMAKE)
	@rm -rf $(BUILD)/site && cmake --install $(BUILD) --prefix $(BUILD)/site >/dev/null
else
BUILD := build/venv
RUN_PYTHON := $(BASE_PYTHON)

install:
	@echo "Building Cupric into .venv"
	@$(WITH_PIP) $(RUN_PYTHON) -m pip install --quiet --no-build-isolation --no-deps --force-reinstall .

dist: install .venv/requirements-dist.txt
	@echo "Building Cupric into dist"
	@rm -rf dist build/dist
	@$(WITH_PIP) $(RUN_PYTHON) -m build --quiet --no-isolation --sdist --wheel --outdir build/dist >/dev/null
	@$(RUN_PYTHON) -m auditwheel repair --wheel-dir dist build/dist/*.whl
	@mv build/dist/*.tar.gz dist

# Fetched afresh each time. Wheels are sought along sys.path, so these hide the pinned ones of .venv.
WITH_NEWEST := CUPRIC_DEVICE=cpu PYTHONPATH="$$PWD/build/newest"
test-newest: install build/conformance/requirements.txt build/clients/requirements.txt
	@echo "Fetching NVIDIA's newest compilers into build/newest"
	@rm -rf build/newest
	@$(RUN_PYTHON) -c 'from importlib.metadata import requires; \
	    print(*(each.split(";")[0] for each in requires("cupric") if "cu13" in each), sep="\n")' | \
	    .venv/bin/python -m pip install --quiet --no-deps --target build/newest --requirement /dev/stdin
	@$(WITH_NEWEST) $(RUN_PYTHON) -m cupric doctor | grep 'NVRTC.*build/newest'
	@$(WITH_NEWEST) $(PYTEST) -m compiles $(TESTS)

test-install: dist
	@$(RUN_PYTHON) -m pytest --with-dist tests/install $(TESTS)
endif

# Running

SAMPLE := $(if $(OFFLINE),$(BUILD)/site/cupric/_native.*.so,.venv/lib/python3*/site-packages/nvidia/cu13/lib/libnvrtc.so.13)
PYTEST := $(RUN_PYTHON) -m pytest --build-dir=$(BUILD) $(PYTEST_FLAGS)

demo: install
	@CUPRIC_DEVICE=$${CUPRIC_DEVICE:-auto} $(RUN_PYTHON) -m cupric run $(if $(OFFLINE),$(PYTHON),python) \
	    examples/histogram.py -- "$${FILE:-$$(ls $(SAMPLE))}"

test: install
	@$(PYTEST) $(TESTS)

sanitize:
	@$(MAKE) --no-print-directory test WITH=address; first=$$?; \
	    $(MAKE) --no-print-directory test WITH=thread && exit $$first

coverage:
	@! [ -d build/coverage ] || find build/coverage -name '*.gcda' -delete
	@CUPRIC_DEVICE=cpu $(MAKE) --no-print-directory test WITH=coverage
	@$(BASE_PYTHON) tests/instrumented/line_coverage.py build/coverage

faults races properties: DURATION ?= 20
soak: DURATION ?= 300
faults races properties soak: install
	@export DURATION=$(DURATION) SEED=$${SEED:-$$(date +%s)} && echo "SEED=$$SEED" && \
	    $(PYTEST) -m $@ --capture=no $(TESTS)

FUZZERS ?= $(filter-out replay,$(basename $(notdir $(wildcard tests/fuzz/*.c))))
fuzz: DURATION ?= 600
fuzz: install
	@$(IN_VENV) cmake -S . -B build/fuzz -DCMAKE_C_COMPILER=clang -DCUPRIC_INSTRUMENT=fuzz >/dev/null
	@$(IN_VENV) cmake --build build/fuzz --parallel $$(nproc) --target $(FUZZERS:%=fuzz_%) >/dev/null
	@$(PYTEST) -q --basetemp=build/fuzz/seeds -m fuzz_seeds
	@cd build/fuzz && for name in $(FUZZERS); do mkdir -p corpus/$$name && bin/fuzz_$$name -close_fd_mask=1 \
	    -seed=$${SEED:-0} -max_total_time=$(DURATION) -timeout=30 -max_len=32768 corpus/$$name seeds/$$name || exit; done

bench: install
	@$(RUN_PYTHON) bench/run.py --build=$(BUILD) $(BENCH)
	@$(IN_VENV) $(BUILD)/bin/bench_saxpy

record: install
	@$(RUN_PYTHON) -m tests.ptx.recording

record-api: install
	@export PYTHONPATH=tools && $(RUN_PYTHON) -m tests.project.interface.record_interface

clean:
	rm -rf build dist .venv

.PHONY: demo test install dist test-install test-newest sanitize coverage faults races properties soak fuzz bench \
    record record-api clean
.DEFAULT_GOAL := install
