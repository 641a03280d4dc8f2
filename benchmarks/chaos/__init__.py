"""Seeded kills, hangs and full disks, after each of which no host may stay capped."""
