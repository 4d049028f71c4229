"""The entry point of the frozen program."""

import sys

from bertology_gui.__main__ import main

sys.exit(main())
