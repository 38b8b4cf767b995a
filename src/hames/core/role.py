from msgspec import Struct

IMPLEMENT, PLAN = "implement", "plan"


class Role(Struct, frozen=True, kw_only=True):
    """Instructions, a tool list and a permission ceiling. With `tools` None, it has all that the ceiling allows."""

    name: str
    description: str = ""
    instructions: str = ""
    tools: list[str] | None = None
    read_only: bool = False
    seat: str | None = None
