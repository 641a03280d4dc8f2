"""`python -m pyspark_energy` is the `pyspark-energy` command."""

import sys

from pyspark_energy.cli.main import main

sys.exit(main())
