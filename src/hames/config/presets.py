"""What a known provider brings to a seat. With no config, the first one whose key is set is used.

Each default model is the cheap one of its provider.
"""

from hames.config.schema import SeatConfig

PRESETS = {
    "anthropic": SeatConfig(
        model="claude-haiku-5-5",
        base_url="https://api.anthropic.com/v1",
        wire="messages",
        wires=["chat"],
        api_key_env="ANTHROPIC_API_KEY",
        max_output=32_000,
        images=True,
    ),
    "openai": SeatConfig(
        model="gpt-6-luna",
        base_url="https://api.openai.com/v1",
        wire="responses",
        wires=["chat"],
        api_key_env="OPENAI_API_KEY",
        images=True,
    ),
    "deepseek": SeatConfig(
        model="deepseek-v4-flash",
        base_url="https://api.deepseek.com/v1",
        wire_urls={"responses": "https://api.deepseek.com", "messages": "https://api.deepseek.com/anthropic/v1"},
        api_key_env="DEEPSEEK_API_KEY",
        max_output=32_000,
    ),
    "zai": SeatConfig(
        model="glm-5.3-flash",
        base_url="https://api.z.ai/api/paas/v4",
        wire_urls={"messages": "https://api.z.ai/api/anthropic/v1"},
        api_key_env="ZAI_API_KEY",
        max_output=32_000,
    ),
    "openrouter": SeatConfig(
        model="deepseek/deepseek-v4.1-flash",
        base_url="https://openrouter.ai/api/v1",
        wires=["responses", "messages"],
        api_key_env="OPENROUTER_API_KEY",
        max_output=32_000,
    ),
    "gemini": SeatConfig(
        model="gemini-3.5-flash-lite",
        effort="medium",  # for this model alone. Google advises it for work with tools
        base_url="https://generativelanguage.googleapis.com/v1beta/openai",
        api_key_env="GEMINI_API_KEY",
        images=True,
    ),
    "typesafe": SeatConfig(
        model="jev-latest", base_url="https://api.typesafe.ai/v1", wire="systemone", api_key_env="TYPESAFE_API_KEY"
    ),
    "classifier": SeatConfig(model="", wire="classifier"),
    "ollama": SeatConfig(model="", base_url="http://127.0.0.1:11434/v1", wires=["responses", "messages"]),
    "llamacpp": SeatConfig(model="", base_url="http://127.0.0.1:8080/v1", wires=["responses", "messages"]),
    "local": SeatConfig(
        model="smollm3-3b",
        wires=["chat", "responses", "messages"],
        context=8192,
        max_output=2048,
        guided=True,
        idle_timeout=900,
    ),
}
