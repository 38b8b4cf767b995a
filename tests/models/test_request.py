from hames.core.events import Image, Reply, ToolResult, UserMessage
from hames.core.usage import Usage
from hames.models.request import Request
from tests.models.support import PREFIX


def after_reply(usage, *added):
    reply = Reply("r" * 4000, [], "end", "chat", "first", [{"content": "r" * 4000}], usage)
    return Request(PREFIX, [UserMessage("u" * 4000, "user"), reply, *added])


def test_estimates_start_from_the_providers_last_count():
    request = after_reply(Usage(input=300, cache_read=600, output=100), UserMessage("é" * 200, "user"))

    assert request.likely_prompt_tokens() == 1100
    assert 1400 < request.most_prompt_tokens("first") < 1500


def test_with_no_count_a_reply_is_estimated_once():
    assert 2000 < after_reply(None).likely_prompt_tokens() < 2100


def test_the_upper_bound_does_not_trust_another_models_count():
    assert after_reply(Usage(input=900, output=100)).most_prompt_tokens("second") > 8000


def test_the_upper_bound_allows_for_an_image():
    picture = ToolResult("1", "", image=Image("image/png", "AAAA"))

    assert after_reply(Usage(input=900, output=100), picture).most_prompt_tokens("first") > 6000
