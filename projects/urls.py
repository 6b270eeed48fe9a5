from allauth.account import views as allauth
from django.urls import include, path

from projects.views import joining, projects, settings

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
    path("join/<slug:token>/", joining.join, name="join"),
    path("accounts/login/", allauth.login, name="account_login"),
    path("accounts/logout/", allauth.logout, name="account_logout"),
    path("accounts/inactive/", allauth.account_inactive, name="account_inactive"),
    path("accounts/password/", allauth.password_change, name="account_change_password"),
]
