# The sanitizers' options. Tests ask for more memory than there is, preload libraries, and start threads after a fork.
# NVIDIA's driver maps memory where ASan would leave a gap.
export ASAN_OPTIONS := allocator_may_return_null=1:verify_asan_link_order=0:protect_shadow_gap=0:$(ASAN_OPTIONS)
export UBSAN_OPTIONS := print_stacktrace=1:$(UBSAN_OPTIONS)
export TSAN_OPTIONS := allocator_may_return_null=1:die_after_fork=0:$(TSAN_OPTIONS)
