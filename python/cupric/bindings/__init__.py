"""NVIDIA's C APIs, function for function."""

# The release of cuda-bindings whose behaviour this follows; programs compare against it.
__version__ = "13.3.1"


def _populate(namespace: dict[str, object]) -> None:
    """Gives one of the modules its contents, each object built when it is first asked for."""
    from cupric import _native

    module = str(namespace["__name__"])
    hand_written = [name for name in namespace if not name.startswith("_")]

    def get_attribute(name: str) -> object:
        if name == "__all__":
            return [*hand_written, *_native.list_names(module)]
        # An extension that was compiled against NVIDIA's driver.pxd or nvvm.pxd imports one of these first.
        if name in ("_HelperKernelParams", "__pyx_capi__"):
            raise AttributeError(
                f"module {module!r} has no attribute {name!r}: Cupric's Python objects cannot be cimported, "
                f"only what is in cuda.bindings.cy{module.rpartition('.')[2]}"
            )
        return namespace.setdefault(name, _native.build(module, name))

    def list_attributes() -> list[str]:
        return list({*namespace, "__all__", *_native.list_names(module)})

    namespace.update(__getattr__=get_attribute, __dir__=list_attributes)
