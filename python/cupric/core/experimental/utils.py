"""The old name of `cuda.core.utils`."""

from cupric.core.utils import *  # noqa: F403
