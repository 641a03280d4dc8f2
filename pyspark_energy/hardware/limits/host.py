"""The limiters of one host, by the id of the device that each one caps."""

from __future__ import annotations

from pyspark_energy.hardware import amd, rapl
from pyspark_energy.hardware.host import HostMeters
from pyspark_energy.hardware.limits.amd import HsmpLimiter
from pyspark_energy.hardware.limits.cpufreq import CpufreqLimiter, policies_by_package
from pyspark_energy.hardware.limits.limiter import Limiter
from pyspark_energy.hardware.limits.nvml import NvmlLimiter
from pyspark_energy.hardware.limits.rapl import RaplLimiter


def discover(host: HostMeters, package_watts: float | None = None) -> dict[str, list[Limiter]]:
    """Each device's limiters, the best first. `package_watts` rates a package that has no TDP."""
    found: dict[str, list[Limiter]] = {}
    metered = {meter.id for meter in host.meters if meter.kind == "package"}
    rated_w: dict[str, float | None] = {}

    def device_of(package: int) -> str:
        """The id under which this package's energy is counted."""
        ids = (f"package-{package}", f"package-{package}-die-0", f"hsmp-{package}")
        return next((id for id in ids if id in metered), ids[0])

    for zone in rapl.zones(host.root):
        if zone.id in metered and (limiter := RaplLimiter.of(zone)):
            found[zone.id] = [limiter]
            rated_w[zone.id] = limiter.rated_w()
    for package, (id, chip) in enumerate(amd.sockets(host.root).items()):
        if (chip / "power1_cap").exists():
            found.setdefault(device_of(package), []).append(HsmpLimiter(id, chip))
    for package, policies in policies_by_package(host.root).items():
        if f"package-{package}-die-1" in metered:
            continue  # one die's meter can't steer the whole package's frequency
        id = device_of(package)
        watts = rated_w.get(id) or package_watts
        found.setdefault(id, []).append(CpufreqLimiter(package, policies, watts, id in metered))
    found.update({board.uuid: [NvmlLimiter(board)] for board in host.boards})
    return found
