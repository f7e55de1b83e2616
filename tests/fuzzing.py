"""How long the fuzz tests run, and on which inputs. Set these variables for a longer or another run."""

import os

CASES, SEED = int(os.environ.get("MAREY_FUZZ_CASES", 150)), int(os.environ.get("MAREY_FUZZ_SEED", 0))
