import io
import re

import pytest
from django.core.management import call_command
from django.test import Client

from core.errors import Refusal
from projects.actions import ensure_project
from projects.models import Role, User

OLD, NEW = "correct horse battery", "another long phrase"


@pytest.fixture
def ada(sign_in):
    client = sign_in(Role.EDITOR)
    client.user.set_password(OLD)
    client.user.save()
    client.force_login(client.user)
    return client


def attempt(email, password, address="127.0.0.1"):
    return Client(REMOTE_ADDR=address).post("/accounts/login/", {"login": email, "password": password})


def follow_link(link):
    form = (client := Client()).get(link, follow=True)
    return client.post(form.request["PATH_INFO"], {"password1": NEW, "password2": NEW}, follow=True).text


def test_a_new_password_needs_the_old_one_and_signs_other_browsers_out(ada):
    (other := Client()).force_login(ada.user)
    change = {"password1": NEW, "password2": NEW}
    assert "current password" in ada.post("/accounts/password/", change | {"oldpassword": "wrong"}).text
    ada.post("/accounts/password/", change | {"oldpassword": OLD})
    assert [client.get("/p/default/").status_code for client in (ada, other)] == [200, 302]
    assert [attempt(ada.user.email, password).status_code for password in (OLD, NEW)] == [200, 302]


@pytest.mark.parametrize("way", ["command", "site admin", "mail"])
def test_a_reset_link_works_once(ada, sign_in, settings, mailoutbox, way):
    if way == "command":
        call_command("reset_password", ada.user.email.upper(), stdout=(printed := io.StringIO()))
        link = printed.getvalue().strip()
    elif way == "site admin":
        link = (
            sign_in(site_admin=True)
            .post(f"/people/{ada.user.id}/", {"action": "reset"}, follow=True)
            .context["new_reset"]
        )
    else:
        assert "sends no mail" in Client().get("/accounts/password/reset/").text
        settings.SENDS_MAIL = True
        replies = [
            Client().post("/accounts/password/reset/", {"email": email}) for email in (ada.user.email, "x@example.com")
        ]
        assert (replies[0].url, [mail.to for mail in mailoutbox]) == (replies[1].url, [[ada.user.email]])
        link = re.search(r"http\S+", mailoutbox[0].body)[0]
    assert "Your password is set" in follow_link(link)
    assert "no longer works" in follow_link(link)
    assert (ada.get("/p/default/").status_code, attempt(ada.user.email, NEW).status_code) == (302, 302)


def test_guessing_is_stopped_for_an_account_and_for_an_address(ada):
    for number in range(5):
        assert "not correct" in attempt(ada.user.email, "wrong", f"10.0.0.{number}").text
    assert "Too many failed" in attempt(ada.user.email, OLD, "10.0.0.9").text
    replies = [attempt(f"guess{number}@example.com", "wrong").text for number in range(31)]
    assert ["Too many" in text for text in replies] == [False] * 30 + [True]


def test_a_closed_account_is_signed_out_and_stays_out(ada, sign_in):
    admin = sign_in(site_admin=True)
    admin.post(f"/people/{ada.user.id}/", {"action": "close"})
    assert (ada.get("/p/default/").status_code, attempt(ada.user.email, OLD).url) == (302, "/accounts/inactive/")
    with pytest.raises(Refusal, match="closed"):
        call_command("reset_password", ada.user.email)
    admin.post(f"/people/{ada.user.id}/", {"action": "reopen"})
    assert attempt(ada.user.email, OLD).url == "/"


def test_there_is_always_a_site_admin(ada, sign_in):
    admin = sign_in(site_admin=True)
    for action in ("demote", "close"):
        assert "needs a site admin" in admin.post(f"/people/{admin.user.id}/", {"action": action}, follow=True).text
    admin.post(f"/people/{ada.user.id}/", {"action": "promote"})
    ada.post(f"/people/{admin.user.id}/", {"action": "demote"})
    assert list(User.objects.filter(is_site_admin=True)) == [ada.user]


def test_a_projects_admin_adds_someone_who_has_an_account(sign_in):
    admin, other = sign_in(Role.ADMIN), sign_in()
    replies = [
        admin.post("/p/default/settings/members/", {"email": email, "role": Role.REVIEWER}, follow=True).text
        for email in ("nobody@example.com", other.user.email, other.user.email)
    ]
    assert all(words in text for words, text in zip(("No account", "now has", "already in"), replies, strict=True))
    assert other.user.memberships.get().role == Role.REVIEWER


def test_a_project_is_found_in_any_letter_case(project):
    assert ensure_project("Équipe") == ensure_project("équipe")
