from msgspec import Struct

AGENT = "hames"  # our own loop, wherever a guest could be named
IMPLEMENT, PLAN = "implement", "plan"
GUEST_ROLE = "guest "  # before its name, as the role of a guest's recorded prefix


class Role(Struct, frozen=True, kw_only=True):
    """Instructions, a tool list and a permission ceiling. With `tools` None, it has all that the ceiling allows."""

    name: str
    description: str = ""
    instructions: str = ""
    tools: list[str] | None = None
    read_only: bool = False
    seat: str | None = None
