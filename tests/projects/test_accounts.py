from datetime import timedelta

import pytest
from django.test import Client
from django.utils import timezone

from projects.invitations import invite, invite_first_account
from projects.models import Invitation, Project, Role, User

PASSWORD = "correct horse battery"


def sign_up(link, email="new@example.com", password=PASSWORD):
    client = Client()
    return client, client.post(link, {"email": email, "password1": password, "password2": password})


def test_the_first_link_works_once_and_makes_the_site_admin(db):
    stale, link = (f"/join/{invite_first_account()}/" for _ in range(2))
    assert sign_up(stale)[1].status_code == 410
    assert "too short" in sign_up(link, password="short")[1].text
    client, _ = sign_up(link)
    assert (User.objects.get().is_site_admin, client.get("/").url) == (True, "/p/default/")
    assert (sign_up(link, "second@example.com")[1].status_code, User.objects.count()) == (410, 1)
    assert invite_first_account() is None


def test_signing_in_and_out(db, client):
    sign_up(f"/join/{invite_first_account()}/", "Ada@Example.com")
    assert "not correct" in client.post("/accounts/login/", {"login": "ada@example.com", "password": "wrong"}).text
    client.post("/accounts/login/", {"login": "ADA@example.com", "password": PASSWORD})
    assert client.get("/p/default/").status_code == client.get("/accounts/password/").status_code == 200
    client.post("/accounts/logout/")
    assert client.get("/p/default/").url == "/accounts/login/?next=/p/default/"


def test_there_is_no_open_sign_up(db):
    assert (sign_up("/accounts/signup/")[1].status_code, User.objects.count()) == (404, 0)


def test_the_site_admin_invites_with_a_role(sign_in, project):
    admin = sign_in(site_admin=True)
    link = admin.post("/p/default/settings/invitations/", {"role": Role.REVIEWER}, follow=True).context["new_link"]
    assert link not in admin.get("/p/default/settings/").text
    assert link.split("/")[-2] not in Invitation.objects.get().digest
    sign_up(link)
    membership = project.memberships.get()
    assert (membership.role, membership.user.is_site_admin) == (Role.REVIEWER, False)


def test_someone_with_an_account_signs_in_to_accept(sign_in, project):
    member = sign_in()
    link = f"/join/{invite(project, Role.EDITOR)}/"
    assert "already" in sign_up(link, member.user.email)[1].text
    member.post(link)
    assert (project.memberships.get().user, User.objects.count()) == (member.user, 1)


def test_an_expired_link_makes_no_account(project):
    link = f"/join/{invite(project, Role.VIEWER)}/"
    Invitation.objects.update(expires_at=timezone.now() - timedelta(seconds=1))
    assert (sign_up(link)[1].status_code, User.objects.count()) == (410, 0)


@pytest.mark.parametrize(
    ("name", "slug"), [("Support bot", "support-bot"), ("日本語", "project"), ("default!", "default-2")]
)
def test_a_project_keeps_its_address_through_a_rename(sign_in, name, slug):
    admin = sign_in(site_admin=True)
    assert admin.post("/projects/new/", {"name": name}).url == f"/p/{slug}/"
    assert "already a project" in admin.post(f"/p/{slug}/rename/", {"name": "Default"}).text
    admin.post(f"/p/{slug}/rename/", {"name": "Other"})
    assert Project.objects.get(slug=slug).name == "Other"


def test_a_change_of_role_and_a_removal_hold_at_once(sign_in, editor, project):
    admin, address = sign_in(Role.ADMIN), f"/p/default/settings/members/{editor.user.memberships.get().id}/"
    admin.post(f"{address}role/", {"role": Role.VIEWER})
    assert editor.get("/p/default/runs/new/").status_code == 403
    admin.post(f"{address}remove/")
    assert editor.get("/p/default/").status_code == 404
