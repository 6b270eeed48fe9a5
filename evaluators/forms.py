from typing import Any

from django import forms
from django.db import transaction

from core import audit
from core.encryption import decrypt, encrypt
from core.errors import Refusal
from core.text import quoted
from evaluators.judges import providers
from evaluators.models import Provider


class ProviderForm(forms.ModelForm):  # type: ignore[type-arg]
    key = forms.CharField(required=False, max_length=4000, widget=forms.PasswordInput({"autocomplete": "new-password"}))
    concurrency = forms.IntegerField(label="Calls at once", min_value=1, max_value=256, initial=8)

    class Meta:
        model = Provider
        fields = ["name", "protocol", "address", "key", "concurrency"]
        error_messages = {"name": {"invalid": "Use only letters, digits, - and _."}}
        widgets = {"address": forms.TextInput({"list": "addresses"})}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.initial["protocol"] = self.instance.protocol or Provider.Protocol.OPENAI
        self.destination = self.instance.protocol, self.instance.address
        self.has_key = bool(self.instance.pk) and decrypt(self.instance.encrypted_key) != ""
        self.fields["name"].help_text = "A judge's model is this name, a colon and the model, as in openai:gpt-4o."
        self.fields["key"].help_text = (
            "Leave it blank to keep the stored one." if self.has_key else "Leave it blank for a server that takes none."
        )
        for name, field in self.fields.items():
            field.widget.attrs["class"] = "form-select" if name == "protocol" else "form-control"

    def clean_name(self) -> str:
        name: str = self.cleaned_data["name"].lower()
        if providers.saved_providers().filter(name=name).exclude(id=self.instance.pk).exists():
            raise forms.ValidationError("There is already a provider with this name.")
        if name in providers.in_environment() and name != self.instance.name:
            raise forms.ValidationError("Hive's environment sets a provider with this name. Choose another.")
        return name

    def clean(self) -> None:
        values = self.cleaned_data
        for name, clean in (("address", providers.clean_address), ("key", providers.clean_key)):
            try:
                values[name] = clean(values[name]) if name in values else ""
            except Refusal as refusal:
                self.add_error(name, str(refusal))
        if self.errors:
            return
        if (values["protocol"], values["address"]) != self.destination:
            self.instance.adjustments = {}
            if self.has_key and not values["key"]:  # Or a key could be read by sending it to a server of one's own.
                self.add_error("key", "A new address needs the key again.")
        if values.get("key") or not self.has_key:
            self.instance.encrypted_key = encrypt(values.get("key", ""))

    @transaction.atomic
    def save(self, commit: bool = True) -> Provider:
        changed = [str(self[name].label).lower() for name in self.changed_data]
        verb, detail = ("Changed", f": {', '.join(changed) or 'nothing'}") if self.instance.pk else ("Added", "")
        provider: Provider = super().save(commit)
        audit.record(f"{verb} the provider {quoted(provider.name)} at {provider.address}{detail}")
        return provider
