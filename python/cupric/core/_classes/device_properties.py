from cupric import _native as c
from cupric._device_attributes import DeviceAttributes
from cupric.core._classes import Attributes


class DeviceProperties(Attributes, DeviceAttributes):
    """Device.properties gives the driver's attributes of a device."""

    __module__ = "cupric.core._device"
    __slots__ = ("_device",)
    _device: c.Device

    def _read(self, name: str) -> int:
        try:
            return c.device_property(self._device, name)
        except NotImplementedError:  # the driver is older than the attribute, and so lacks the feature
            return 0


def properties_of(device: c.Device) -> DeviceProperties:
    made = DeviceProperties.__new__(DeviceProperties)
    made._device = device
    return made
