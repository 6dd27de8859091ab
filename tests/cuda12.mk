# CUDA 12's wheels, which stay out of .venv, where every test would see them.
ifndef OFFLINE
test: $(if $(WITH),,build/cuda12/requirements.txt)
build/cuda12/requirements.txt: requirements-cuda12.txt | .venv/requirements-dev.txt
	@echo "Fetching CUDA 12's libraries into $(@D)"
	@rm -rf $(@D)
	@.venv/bin/python -m pip install --quiet --no-deps --no-compile --target $(@D) --requirement $<
	@cp $< $@
endif
