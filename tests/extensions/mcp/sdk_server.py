"""A stateless server written with the official SDK. As a script, it serves stdio."""

import base64
import os

import anyio
from mcp.server.mcpserver import Context, Image, MCPServer

PNG = b"\x89PNG\r\n\x1a\n pixels IEND"


def build(**options):
    server = MCPServer("sdk", instructions="Add with care.", log_level=None, **options)

    @server.tool()
    def add(a: int, b: int) -> int:
        return a + b

    @server.tool()
    def era(context: Context) -> str:
        return context.protocol_version

    @server.tool()
    def header(name: str, context: Context) -> str:
        return base64.b64encode(context.headers[name].encode()).decode()

    @server.tool()
    def picture(size: int) -> Image:
        return Image(data=PNG.ljust(size, b"x"), format="png")

    @server.tool()
    async def grow(context: Context) -> str:
        server.add_tool(lambda: "new", name="grown")
        await context.notify_tools_changed()
        return "grew"

    @server.tool()
    async def stall() -> str:
        await anyio.sleep_forever()

    @server.tool()
    def crash() -> str:
        os._exit(1)

    @server.resource("note://first", description="The first note")
    def first() -> str:
        return "Buy milk."

    @server.resource("note://day/{day}")
    def daily(day: str) -> str:
        return f"Nothing on {day}."

    return server


if __name__ == "__main__":
    build().run()
