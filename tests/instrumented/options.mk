# Tests ask for more memory than there is, preload libraries, and start threads after a fork. NVIDIA's driver maps
# memory where ASan would leave a gap. UBSan aborts so that ASan, which can write to a file, reports it too.
export ASAN_OPTIONS := allocator_may_return_null=1:verify_asan_link_order=0:protect_shadow_gap=0:handle_abort=1:$(ASAN_OPTIONS)
export UBSAN_OPTIONS := abort_on_error=1:$(UBSAN_OPTIONS)
export TSAN_OPTIONS := allocator_may_return_null=1:die_after_fork=0:halt_on_error=1:suppressions="$(CURDIR)/tests/instrumented/glibc.supp":$(TSAN_OPTIONS)

# A report that ends pytest itself must not be captured.
PYTEST_FLAGS += -p instrumented_tests --capture=sys
