"""The part of ATIF that hames writes. Its readers refuse unknown fields, so whatever is ours goes in an `extra`."""

from typing import Literal

from msgspec import Struct, field

from hames.core.events import Json

SCHEMA_VERSION = "ATIF-v1.8"
EXTRA_VERSION = 1

Source = Literal["system", "user", "agent"]
Content = str | list[Json]


class Node(Struct, omit_defaults=True):
    pass


class Call(Node):
    tool_call_id: str
    function_name: str
    arguments: Json
    extra: Json = field(default_factory=dict)


class Reference(Node):
    trajectory_id: str


class Result(Node):
    content: Content | None = None
    source_call_id: str | None = None
    subagent_trajectory_ref: list[Reference] = field(default_factory=list)
    extra: Json = field(default_factory=dict)


class Observation(Node):
    results: list[Result]


class Metrics(Node):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    cached_tokens: int | None = None
    cost_usd: float | None = None
    extra: Json = field(default_factory=dict)


class Step(Node):
    step_id: int
    source: Source
    message: Content
    timestamp: str | None = None
    model_name: str | None = None
    reasoning_content: str | None = None
    tool_calls: list[Call] = field(default_factory=list)
    observation: Observation | None = None
    metrics: Metrics | None = None
    llm_call_count: int | None = None
    is_copied_context: bool = False
    extra: Json = field(default_factory=dict)

    def observe(self, result: Result) -> None:
        self.observation = self.observation or Observation([])
        self.observation.results.append(result)


class Agent(Node):
    name: str
    version: str
    model_name: str | None = None
    tool_definitions: list[Json] = field(default_factory=list)


class FinalMetrics(Node):
    total_steps: int
    total_prompt_tokens: int | None = None
    total_completion_tokens: int | None = None
    total_cached_tokens: int | None = None
    total_cost_usd: float | None = None
    extra: Json = field(default_factory=dict)


class Trajectory(Node):
    schema_version: str
    session_id: str
    trajectory_id: str
    agent: Agent
    steps: list[Step]
    final_metrics: FinalMetrics
    notes: str | None = None
    subagent_trajectories: "list[Trajectory]" = field(default_factory=list)
    extra: Json = field(default_factory=dict)
