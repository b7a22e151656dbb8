"""The events of a perf.data or of the running kernel, in time order.

Start with open() or live(). The module also has the interface of perf's own.
"""

# flake8: noqa: F401,F403
from ._constants import *
from ._core import VERSION as __version__
from ._core import Error as Error
from ._core import Event as Event
from ._core import EventType as EventType
from ._core import LossWarning as LossWarning
from ._core import bucket_floor as bucket_floor
from ._evlist import *
from ._reader import *
from ._records import *
from ._tables import *
