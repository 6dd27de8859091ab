"""What `cupric run` sets so that other projects do not go round our libcufile."""

import os
from pathlib import Path

_NO_SETTINGS = Path(__file__).resolve().with_name("cufile.json")


def kvikio_variables() -> dict[str, str]:
    """Defaults; one that the user has set stands."""
    variables = {}
    # Left to choose, kvikio also falls back file by file, which is worth keeping where it would try at all.
    if not os.path.isdir("/run/udev") or "microsoft" in os.uname().release.lower():
        variables["KVIKIO_COMPAT_MODE"] = "OFF"
    # It refuses stream I/O unless a file of settings exists.
    if not os.access("/etc/cufile.json", os.R_OK):
        variables["CUFILE_ENV_PATH_JSON"] = str(_NO_SETTINGS)
    return variables
