"""An upstream server without the SDK that speaks only protocol 2026-07-28, which has no handshake.
Its tool `grow` adds another, and says so only to a client that listens."""

import json
import sys

VERSION = "2026-07-28"
CACHING = {"ttlMs": 0, "cacheScope": "private"}
tools = [{"name": "grow", "inputSchema": {"type": "object"}, "outputSchema": {"type": "array"}}]
listening = None


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def notify(method, **params):
    meta = {"io.modelcontextprotocol/subscriptionId": listening}
    send(method=f"notifications/{method}", params={"_meta": meta, **params})


for line in sys.stdin:
    request = json.loads(line)
    if request["method"] == "initialize":
        data = {"supported": [VERSION], "requested": request["params"]["protocolVersion"]}
        send(
            id=request["id"], error={"code": -32022, "message": "Unsupported protocol version", "data": data}
        )
        break
    if request["method"] == "subscriptions/listen":
        listening = request["id"]
        notify("subscriptions/acknowledged", notifications={"toolsListChanged": True})
        continue
    if request["method"] == "server/discover":
        result = {"supportedVersions": [VERSION], "capabilities": {"tools": {"listChanged": True}}, **CACHING}
    elif request["method"] == "tools/list":
        result = {"tools": tools, **CACHING}
    elif request["method"] == "tools/call":
        tools.append({"name": "grown", "inputSchema": {"type": "object"}})
        if listening is not None:
            notify("tools/list_changed")
        result = {"content": [], "structuredContent": [listening is not None]}
    else:
        continue
    send(id=request["id"], result={"resultType": "complete", **result})
