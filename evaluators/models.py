from django.db import models
from django.urls import reverse
from django.utils import timezone

from analysis.wording import dollars
from core.fields import JSONTextField
from projects.models import Project, User

LONGEST_EVALUATOR_NAME = 80


class Language(models.TextChoices):
    PYTHON = "python", "Python evaluator"
    JUDGE = "judge", "LLM judge"


ENDINGS = {Language.PYTHON: ".py", Language.JUDGE: ".toml"}


class Evaluator(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="evaluators")
    name = models.CharField(max_length=LONGEST_EVALUATOR_NAME)
    language = models.CharField(max_length=10, choices=Language)
    latest = models.IntegerField(default=0)  # The newest version's number.

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "name"], name="one_evaluator_per_name")]

    def get_absolute_url(self) -> str:
        return reverse("evaluator", args=[self.project.slug, self.id])


class EvaluatorVersion(models.Model):
    """Its text is the whole evaluator, settings included: the file that downloads. That never changes."""

    evaluator = models.ForeignKey(Evaluator, models.CASCADE, related_name="versions")
    number = models.IntegerField()
    text = models.TextField()
    traits = JSONTextField()  # What loading it found, so that lists need not run it.
    network_allowed = models.BooleanField(default=False)
    author = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["evaluator", "number"], name="one_evaluator_version_per_number")]


class Provider(models.Model):
    """Somewhere to send model calls, for every project. A judge's model is `NAME:MODEL`."""

    class Protocol(models.TextChoices):
        OPENAI = "openai", "OpenAI, or compatible with it"
        ANTHROPIC = "anthropic", "Anthropic"

    name = models.SlugField(max_length=40)
    protocol = models.CharField(max_length=10, choices=Protocol)
    address = models.CharField(max_length=500)
    encrypted_key = models.TextField()
    concurrency = models.IntegerField(default=8)
    # One from a process's environment is stored too, so that any worker can carry on its runs. This tells
    # apart those with different addresses or keys, and is blank for one from the settings page.
    fingerprint = models.CharField(max_length=64, default="")
    adjustments = JSONTextField(default=dict)  # By model: what its server has turned out to refuse.

    class Meta:
        constraints = [models.UniqueConstraint(fields=["name", "fingerprint"], name="one_provider_per_name")]


class Reply(models.Model):
    """A model call that was paid for: the record behind a score or an output, and the cache for the same request."""

    class Fault(models.TextChoices):
        CUT_OFF = "cut_off"
        REFUSED = "refused"

    project = models.ForeignKey(Project, models.CASCADE, related_name="+")
    digest = models.CharField(max_length=64, db_index=True)
    model = models.TextField()
    system = JSONTextField(default="")
    prompt = JSONTextField()
    text = JSONTextField()
    fault = models.CharField(max_length=10, choices=Fault, default="")
    seconds = models.FloatField()  # Of the request that was answered, without waits and retries.
    input_tokens = models.IntegerField(null=True)
    output_tokens = models.IntegerField(null=True)
    cost = models.FloatField(null=True)  # In US dollars. Null is unknown.
    is_of_traffic = models.BooleanField(default=False)  # Then it quotes a span, and expires as spans do.
    created_at = models.DateTimeField(default=timezone.now)

    @property
    def milliseconds(self) -> float:
        return round(1000 * self.seconds, 1)

    @property
    def cost_text(self) -> str:
        return "cost unknown" if self.cost is None else dollars(self.cost)
