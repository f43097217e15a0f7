"""The core's side of the Pi extension."""

from typing import Any

Json = dict[str, Any]
