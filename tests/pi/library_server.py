"""An MCP server with instructions and a resource. It answers once the file `connect` exists."""

import json
import sys
import time
from pathlib import Path

RESULTS = {
    "initialize": {
        "protocolVersion": "2025-06-18",
        "capabilities": {"tools": {}, "resources": {}},
        "serverInfo": {"name": "library", "version": "1"},
        "instructions": "Lends books.",
    },
    "tools/list": {"tools": [{"name": "count", "inputSchema": {"type": "object", "properties": {}}}]},
    "tools/call": {"content": [{"type": "text", "text": "3"}]},
    "resources/list": {"resources": [{"uri": "book://1", "name": "one"}]},
    "resources/templates/list": {"resourceTemplates": []},
}

while not Path("connect").exists():
    time.sleep(0.02)
for line in sys.stdin:
    request = json.loads(line)
    if "id" not in request:
        continue
    result = RESULTS.get(request["method"])
    answer = {"result": result} if result else {"error": {"code": -32601, "message": "No such method"}}
    print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)
    if request["method"] == "tools/list":
        with Path("listed").open("a") as file:
            file.write("\n")
