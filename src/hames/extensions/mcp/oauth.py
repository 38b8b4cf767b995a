"""Logging in to a server and out of it. A run only uses and refreshes what a login stored."""

from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

import anyio
from mcp.client.oauth import (
    OAuthApp,
    OAuthSteps,
    PendingAuthorization,
    RegisteredClient,
    ServerSettings,
    UserAuth,
    authorize_in_browser,
)

from hames.core.deadline import Deadline
from hames.extensions.mcp.background import Background, result_of
from hames.extensions.mcp.failures import explain
from hames.extensions.mcp.remote import UnusableError
from hames.extensions.mcp.settings import Settings
from hames.extensions.mcp.token_store import TokenStore

T = TypeVar("T")


class RememberingSteps(OAuthSteps):
    """The SDK offers only a loopback link to the login page, and a person should see where that leads."""

    page = ""

    async def start_authorization(self, *arguments: Any, **options: Any) -> PendingAuthorization:
        pending = await super().start_authorization(*arguments, **options)
        self.page = pending.url
        return pending


async def stored_login(settings: Settings) -> UserAuth:
    """It has no handler, so a server that wants a login fails the request and nothing waits for a person."""
    tokens = await _auth(settings).get_tokens()
    return _auth(settings, tokens.authorization_server.issuer if tokens else None)


def log_in(settings: Settings, show: Callable[[str, str], None], seconds: float) -> None:
    """`show` is given the login page, and a loopback link to it that is safe to hand to a browser."""

    async def work() -> None:
        steps, issuer = RememberingSteps(), None
        if settings.config.oauth.client_id:
            issuer = (await _auth(settings).discover()).authorization_server.issuer

        async def open_url(link: str) -> None:
            show(steps.page, link)

        await authorize_in_browser(_auth(settings, issuer, steps), open_url=open_url, timeout=seconds)

    _run(work(), settings)


def log_out(settings: Settings) -> tuple[bool, bool]:
    """Whether there were tokens, and whether the server revoked them. They are forgotten either way."""

    async def work() -> tuple[bool, bool]:
        store, had_tokens, revoked = _store(settings), bool(await _auth(settings).get_tokens()), False
        try:
            with anyio.move_on_after(settings.config.connect_timeout):
                revoked = had_tokens and await (await stored_login(settings)).delete_tokens()
        except UnusableError:  # the client's secret is not set, and only revoking needs it
            pass
        store.remove()
        return had_tokens, revoked

    return _run(work(), settings)


def _run(work: Coroutine[Any, Any, T], settings: Settings) -> T:
    background = Background()
    future = background.start(work)
    background.close_after(future)
    try:
        return result_of(future, Deadline())
    except Exception as error:
        raise settings.error(explain(error, settings)) from None
    finally:
        background.join(1)


def _store(settings: Settings) -> TokenStore:
    return TokenStore(settings.state, settings.url(), settings.secrets)


def _auth(settings: Settings, issuer: str | None = None, steps: OAuthSteps | None = None) -> UserAuth:
    """The configured client, if there is one, is shown only to `issuer`."""
    url, oauth = settings.url(), settings.config.oauth
    client, redirect = None, f"http://127.0.0.1:{oauth.callback_port or 0}/{{issuer_hash}}/callback"
    if oauth.client_id and issuer:
        client = RegisteredClient(issuer=issuer, client_id=oauth.client_id, client_secret=settings.client_secret())
        redirect = f"http://localhost:{oauth.callback_port or 0}/callback"  # one that a person can register
    server = ServerSettings(
        client=client,
        scopes=oauth.scopes.split() if oauth.scopes else None,
        redirect_uri=redirect,
        allow_fixed_redirect_uri=client is not None,
    )
    return OAuthApp("hames", store=_store(settings), server_settings={url: server}, steps=steps).auth(
        url, user_id="local"
    )
