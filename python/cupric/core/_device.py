"""Names that programs import from where NVIDIA keeps them."""

from cupric._native import Device
from cupric.core._classes.device_properties import DeviceProperties

__all__ = ["Device", "DeviceProperties"]


def _device_from_uuid(uuid: str) -> Device:
    """NVIDIA's pickle of a Device calls this."""
    for device in Device.get_all_devices():
        if device.uuid == uuid:
            return device
    raise RuntimeError(f"no device here has the UUID {uuid}")
