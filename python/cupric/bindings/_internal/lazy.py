"""Gives a bindings module its contents, each object built when it is first asked for."""

from cupric import _native

# What an extension asks for first if it was compiled against NVIDIA's driver.pxd, nvvm.pxd and so on.
_SOUGHT_BY_CIMPORT = ("_HelperKernelParams", "__pyx_capi__")


def populate(namespace: dict[str, object]) -> None:
    module = str(namespace["__name__"])
    written_out = [name for name in namespace if not name.startswith("_")]

    def get_attribute(name: str) -> object:
        if name == "__all__":
            return [*written_out, *_native.list_names(module)]
        if name in _SOUGHT_BY_CIMPORT:
            raise AttributeError(
                f"module {module!r} has no attribute {name!r}: Cupric's Python objects cannot be "
                f"cimported, only what is in cuda.bindings.cy{module.rpartition('.')[2]}"
            )
        return namespace.setdefault(name, _native.build(module, name))

    def list_attributes() -> list[str]:
        return list({*namespace, "__all__", *_native.list_names(module)})

    namespace.update(__getattr__=get_attribute, __dir__=list_attributes)
