import os
import sys

import dualprof

# `python -m` puts the current folder first, where a user's numpy.py would replace the real one.
if os.stat(".").st_nlink and sys.path[0] == os.getcwd() != os.path.dirname(os.path.dirname(dualprof.__file__)):
    del sys.path[0]

from dualprof.cli import main

sys.exit(main())
