import re

import pytest
import requests
from oidc_provider_mock import run_server_in_thread

from tests.support.processes import Visitor


@pytest.mark.long
def test_only_known_or_invited_people_get_in(hive):
    with run_server_in_thread() as identities:
        issuer = f"http://localhost:{identities.server_port}"
        hive.env |= {
            "HIVE_OIDC_ISSUER": issuer,
            "HIVE_OIDC_CLIENT_ID": "hive",
            "HIVE_OIDC_CLIENT_SECRET": "client-secret",
            "HIVE_OIDC_NAME": "Acme",
        }
        server, admin = hive.serve("--workers", 0), Visitor()
        settings = f"{server.url}/p/default/settings/"

        def sign_in(page, subject, email=None, verified=True, visitor=None, action=""):
            requests.put(
                f"{issuer}/users/{subject}",
                json={"email": email or f"{subject}@example.com", "email_verified": verified},
            )
            visitor = visitor or Visitor()
            link = re.search(r'href="([^"]+)">[^<]+with Acme', visitor.get(page).text)[1]
            return visitor.post(visitor.get(server.url + link).url, {"sub": subject, "action": action})

        def invitation():
            return re.search(
                r'value="(\S+/join/\S+)"', admin.submit(settings, {"role": 20}, f"{settings}invitations/").text
            )[1]

        assert "Ask the site admin for an invitation" in sign_in(settings, "ada").text
        assert sign_in(server.first_link, "ada", visitor=admin).url == f"{server.url}/p/default/"
        assert sign_in(settings, "ada", "renamed@example.com").url == settings
        assert "no password here" in admin.get(f"{server.url}/accounts/password/").text

        Visitor().join(invitation(), "bo@example.com")
        assert "does not say that it has verified" in sign_in(settings, "impostor", "bo@example.com", False).text
        assert "does not say that it has verified" in sign_in(invitation(), "impostor", "ada@example.com", False).text
        assert sign_in(settings, "bo", "Bo@Example.com").url == settings
        link = invitation()
        assert sign_in(link, "cy", verified=False).status_code == 200
        assert Visitor().get(link).status_code == 410
        assert sign_in(settings, "cy", action="deny").status_code == 401
        assert Visitor().get(f"{server.url}/accounts/sso/callback/?code=x&state=y").status_code == 401

        people = admin.get(f"{server.url}/people/").text
        assert re.findall(r'semibold">(\S+)@', people) == ["ada", "bo", "cy"]
        admin.submit(settings, {"action": "close"}, server.url + re.findall(r'action="(/people/\d+/)', people)[-1])
        assert "account is closed" in sign_in(settings, "cy").text
    assert "its log has the cause" in Visitor().get(f"{server.url}/accounts/sso/").text
    assert not re.search("Traceback|client-secret", server.output())
