"""The emulated rig: a real standalone cluster and real agents, on hosts made of plain files.

A cap written to a host's tree really slows that host's tasks, and the host's counter follows a
power curve. No real energy is saved, so every figure from here is labelled emulated.
"""

from testbed.rig.cluster import Rig
from testbed.rig.host import HostSpec

__all__ = ["HostSpec", "Rig"]
