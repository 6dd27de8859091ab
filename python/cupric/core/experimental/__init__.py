"""The name that `cuda.core` had before its first stable release, when it also held the graph classes."""

from cupric.core import *  # noqa: F403
from cupric.core.experimental import utils as utils
from cupric.core.graph import *  # noqa: F403
