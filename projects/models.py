from typing import ClassVar, Self

from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.db import models
from django.urls import reverse

from core.text import LONGEST_NAME


class Role(models.IntegerChoices):
    """Each role can do all that the ones before it can."""

    VIEWER = 10
    REVIEWER = 20
    EDITOR = 30
    ADMIN = 40


class User(AbstractBaseUser):
    email = models.EmailField(unique=True)
    is_site_admin = models.BooleanField(default=False)
    is_active = models.BooleanField(default=True)

    objects: ClassVar[BaseUserManager[Self]] = BaseUserManager()

    USERNAME_FIELD = EMAIL_FIELD = "email"


class Project(models.Model):
    name = models.CharField(max_length=LONGEST_NAME, unique=True)
    # Fixed when the project is made, so that links and scripts survive a rename.
    slug = models.SlugField(unique=True)
    created_at = models.DateTimeField(auto_now_add=True)

    def get_absolute_url(self) -> str:
        return reverse("runs", args=[self.slug])


class Membership(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="memberships")
    user = models.ForeignKey(User, models.CASCADE, related_name="memberships")
    role = models.IntegerField(choices=Role)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "user"], name="one_role_per_project")]


class Invitation(models.Model):
    """A link that works once. The one without a project makes the site admin."""

    project = models.ForeignKey(Project, models.CASCADE, null=True, related_name="invitations")
    role = models.IntegerField(choices=Role)
    digest = models.CharField(max_length=64, unique=True)
    expires_at = models.DateTimeField()


class ApiKey(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="keys")
    name = models.CharField(max_length=LONGEST_NAME)
    hint = models.CharField(max_length=12)  # Its first characters, to tell keys apart.
    digest = models.CharField(max_length=64, unique=True)
    created_at = models.DateTimeField(auto_now_add=True)
