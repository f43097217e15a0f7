"""Installs the wheels for Pi. Any Python that Retype supports can run this folder, with nothing installed."""

import os
import sys

if __name__ == "__main__":
    sys.path[0] = os.path.abspath(os.path.join(__file__, "../../.."))
    from pi_retype.packages.install import main

    main()
