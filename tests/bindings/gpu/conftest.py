import pytest
from cuda.bindings import driver, runtime


class Api:
    """The driver or the runtime, by the part of a function's name that they share."""

    def __init__(self, module, prefix):
        self.module, self.prefix = module, prefix

    def __getattr__(self, name):
        return getattr(self.module, self.prefix + name)

    def pick(self, in_driver, in_runtime):
        return getattr(self.module, in_driver if self.module is driver else in_runtime)


@pytest.fixture(params=["driver", "runtime"])
def api(request, device):
    return Api(driver, "cu") if request.param == "driver" else Api(runtime, "cuda")
