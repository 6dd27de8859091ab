# Tests ask for more memory than there is, preload libraries, and start threads after a fork.
ASAN := allocator_may_return_null=1 verify_asan_link_order=0
TSAN := allocator_may_return_null=1 die_after_fork=0 halt_on_error=1
# NVIDIA's driver maps memory where ASan would leave a gap.
ASAN += protect_shadow_gap=0
# ASan can guess the size of a loaded library's thread-local block wrongly, and then crashes in its leak check.
ASAN += intercept_tls_get_addr=0
# UBSan aborts, so that ASan, which can write to a file, reports it too.
ASAN += handle_abort=1

export ASAN_OPTIONS := $(ASAN) $(ASAN_OPTIONS)
export UBSAN_OPTIONS := abort_on_error=1 $(UBSAN_OPTIONS)
export LSAN_OPTIONS := suppressions="$(CURDIR)/tests/instrumented/leaks.supp" print_suppressions=0 $(LSAN_OPTIONS)
export TSAN_OPTIONS := suppressions="$(CURDIR)/tests/instrumented/races.supp" $(TSAN) $(TSAN_OPTIONS)

# A report that ends pytest itself must not be captured.
PYTEST_FLAGS += --capture=sys
PYTEST_FLAGS += -p tests.instrumented.plugin --instrumented=$(WITH)
ifeq ($(WITH),thread)
PYTEST_FLAGS += -m "c or races or threads" # a later -m, such as that of `make faults`, replaces this
endif
