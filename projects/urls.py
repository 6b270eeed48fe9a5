from allauth.account import views as allauth
from django.conf import settings as configured
from django.urls import include, path
from django.views.generic import TemplateView

from projects.views import audit, joining, people, projects, settings, signing_in

in_project = [
    path("rename/", projects.rename, name="project-rename"),
    path("delete/", projects.delete, name="project-delete"),
    path("settings/", settings.overview, name="settings"),
    path("settings/invitations/", settings.invite, name="invite"),
    path(
        "settings/invitations/<int:invitation_id>/withdraw/",
        settings.withdraw_invitation,
        name="invitation-withdraw",
    ),
    path("settings/audit/", audit.of_project, name="project-audit"),
    path("settings/members/", settings.add_member, name="member-add"),
    path("settings/members/<int:membership_id>/role/", settings.change_role, name="member-role"),
    path("settings/members/<int:membership_id>/remove/", settings.remove_member, name="member-remove"),
    path("settings/keys/", settings.create_key, name="key-create"),
    path("settings/keys/<int:key_id>/revoke/", settings.revoke_key, name="key-revoke"),
]

urlpatterns = [
    path("", projects.home, name="home"),
    path("projects/", projects.project_list, name="projects"),
    path("projects/new/", projects.create, name="project-create"),
    path("p/<slug:slug>/", include(in_project)),
    path("people/", people.everyone, name="people"),
    path("people/<int:user_id>/", people.change, name="person-change"),
    path("audit/", audit.of_site, name="audit"),
    path("join/<slug:token>/", joining.join, name="join"),
    path("accounts/login/", allauth.login, name="account_login"),
    path("accounts/logout/", allauth.logout, name="account_logout"),
    path("accounts/inactive/", allauth.account_inactive, name="account_inactive"),
    path("accounts/password/", allauth.password_change, name="account_change_password"),
    path(
        "accounts/password/set/",
        TemplateView.as_view(template_name="account/no_password.html"),
        name="account_set_password",
    ),
    path("accounts/password/reset/", signing_in.forgotten_password, name="account_reset_password"),
    path("accounts/password/reset/sent/", allauth.password_reset_done, name="account_reset_password_done"),
    path(
        "accounts/password/reset/done/",
        allauth.password_reset_from_key_done,
        name="account_reset_password_from_key_done",
    ),
    path(
        "accounts/password/reset/key/<slug:uidb36>/<slug:key>/",
        allauth.password_reset_from_key,
        name="account_reset_password_from_key",
    ),
    path("accounts/sso/", signing_in.to_provider, name="sso"),
    path(
        "accounts/sso/callback/",
        signing_in.from_provider,
        {"provider_id": configured.OIDC_ID},
        name="openid_connect_callback",
    ),
]
