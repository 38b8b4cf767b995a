"""The SDK's server on loopback, alone or behind its own OAuth authorisation server."""

import contextlib
import secrets
import socket
import threading
import time

import uvicorn
from mcp.server.auth.provider import AccessToken, AuthorizationCode, RefreshToken, construct_redirect_uri
from mcp.server.auth.settings import AuthSettings, ClientRegistrationOptions, RevocationOptions
from mcp.shared.auth import OAuthToken

from tests.extensions.mcp.sdk_server import build


class Authority:
    """Approves whoever asks, and makes each refresh token good for one use."""

    def __init__(self):
        self.clients, self.codes, self.access, self.refresh = {}, {}, {}, {}
        self.lifetime, self.refreshes, self.declines = 3600, 0, False

    async def get_client(self, client_id):
        return self.clients.get(client_id)

    async def register_client(self, client_info):
        self.clients[client_info.client_id] = client_info

    async def authorize(self, client, params):
        if self.declines:
            return construct_redirect_uri(str(params.redirect_uri), error="access_denied", state=params.state)
        code, asked = secrets.token_hex(), params.model_dump(exclude={"state", "scopes"})
        self.codes[code] = AuthorizationCode(
            code=code, scopes=params.scopes or [], expires_at=time.time() + 300, client_id=client.client_id, **asked
        )
        return construct_redirect_uri(str(params.redirect_uri), code=code, state=params.state)

    async def load_authorization_code(self, client, authorization_code):
        return self.codes.pop(authorization_code, None)

    async def exchange_authorization_code(self, client, authorization_code):
        return self._issue(client, authorization_code.scopes)

    async def load_refresh_token(self, client, refresh_token):
        return self.refresh.get(refresh_token)

    async def exchange_refresh_token(self, client, refresh_token, scopes):
        del self.refresh[refresh_token.token]
        self.refreshes += 1
        return self._issue(client, scopes)

    async def load_access_token(self, token):
        return self.access.get(token)

    async def revoke_token(self, token):
        self.access.clear()
        self.refresh.clear()

    def _issue(self, client, scopes):
        access, refresh = f"access-{secrets.token_hex()}", f"refresh-{secrets.token_hex()}"
        owner = {"client_id": client.client_id, "scopes": scopes}
        self.access[access] = AccessToken(token=access, expires_at=int(time.time()) + self.lifetime, **owner)
        self.refresh[refresh] = RefreshToken(token=refresh, **owner)
        return OAuthToken(access_token=access, refresh_token=refresh, expires_in=self.lifetime, scope=" ".join(scopes))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextlib.contextmanager
def web_server(authority=None, registers=True):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        origin, options = f"http://127.0.0.1:{listener.getsockname()[1]}", {}
        if authority:
            settings = AuthSettings(
                issuer_url=origin,
                resource_server_url=f"{origin}/mcp",
                validate_token_resource=False,
                required_scopes=["use"],
                client_registration_options=ClientRegistrationOptions(enabled=registers, default_scopes=["use"]),
                revocation_options=RevocationOptions(enabled=True),
            )
            options = {"auth": settings, "auth_server_provider": authority}
        app = build(**options).streamable_http_app()
        server = uvicorn.Server(uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=0.1))
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        thread.start()
        try:
            yield f"{origin}/mcp"
        finally:
            server.should_exit = True
            thread.join()
