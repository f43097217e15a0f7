"""An upstream server without the SDK, so that it can break the rules. It lists the tools in the JSON file
that it is given, 100 to a page, and repeats the last cursor. Each tool answers with its own name and
arguments, as structured content alone."""

import json
import sys
from pathlib import Path

tools = json.loads(Path(sys.argv[1]).read_text())

for line in sys.stdin:
    request = json.loads(line)
    params = request.get("params") or {}
    if request["method"] == "initialize":
        about = {"name": "bare", "version": "1"}
        result = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": about}
    elif request["method"] == "tools/list":
        end = int(params.get("cursor") or 0) + 100
        result = {"tools": tools[end - 100 : end], "nextCursor": str(end if tools[end:] else end - 100)}
    elif request["method"] == "tools/call":
        result = {"structuredContent": {"name": params["name"], **params["arguments"]}}
    else:
        continue
    print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
