"""`python -m bench.paired.tracker [TICKETS.json]` serves the tracker on stdio."""

import sys
from pathlib import Path

from pydantic import TypeAdapter

from bench.paired.tasks import Ticket
from bench.paired.tracker.records import generate
from bench.paired.tracker.server import tracker_server

tickets = TypeAdapter(list[Ticket]).validate_json(Path(sys.argv[1]).read_bytes()) if sys.argv[1:] else []
tracker_server(generate(tickets)).run()
