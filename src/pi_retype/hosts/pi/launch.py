"""What the extension starts, with `python -I -S`. It uses no new syntax, so an old Python can say so."""

import gc
import os
import sys

if __name__ == "__main__":
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("it is version " + sys.version.split()[0])
    sys.path.insert(0, os.path.abspath(os.path.join(__file__, "../../../..")))
    # Pi's first request waits for these imports. The core has no use for TLS, which asyncio would load.
    sys.modules["ssl"] = None  # type: ignore[assignment]
    gc.disable()
    import asyncio

    from pi_retype.hosts.pi.startup import serve

    gc.freeze()
    gc.enable()
    asyncio.run(serve())
