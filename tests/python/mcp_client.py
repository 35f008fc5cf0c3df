"""Lists and calls lap4d's tools with the official MCP client, and prints what it got as JSON.

Usage: mcp_client.py CALLS_JSON LAP4D SCENE..
"""

import asyncio
import base64
import json
import sys
from typing import Any

from mcp import Client, StdioServerParameters
from mcp.types import CallToolResult, ImageContent, TextContent


def summary(result: CallToolResult) -> dict[str, Any]:
    texts = [part.text for part in result.content if isinstance(part, TextContent)]
    images = [
        {"type": part.mime_type, "start": list(base64.b64decode(part.data)[:24])}
        for part in result.content
        if isinstance(part, ImageContent)
    ]
    return {"is_error": result.is_error, "text": "".join(texts), "images": images}


async def main(calls: list[tuple[str, dict[str, Any]]], program: str, scenes: list[str]) -> None:
    async with Client(StdioServerParameters(command=program, args=["mcp", *scenes])) as client:
        listed = await client.list_tools()
        results = [summary(await client.call_tool(name, arguments)) for name, arguments in calls]
    tools = {tool.name: tool.input_schema for tool in listed.tools}
    print(json.dumps({"tools": tools, "results": results}))


if __name__ == "__main__":
    asyncio.run(main(json.loads(sys.argv[1]), sys.argv[2], sys.argv[3:]))
