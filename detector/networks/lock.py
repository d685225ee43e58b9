"""One lock for opening backbones and sessions: a fork could take two in the wrong order."""

import threading

from detector.runtime.forks import hold_during_forks

opening = threading.RLock()
hold_during_forks(opening)
