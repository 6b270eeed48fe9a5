"""Django's settings. The ones that users may change come from HIVE_… environment variables."""

from pathlib import Path

import platformdirs
from django.http.request import split_domain_port
from django.utils.csp import CSP

from core.logs import conceal, is_no_hang_up
from hive import data_folder, environment
from hive.database import database_settings

BASE_DIR = Path(__file__).resolve().parent.parent
DATA_DIR = data_folder.prepare(Path(environment.text("HIVE_DATA_DIR") or platformdirs.user_data_dir("hive-evals")))
_given_key = environment.secret("HIVE_SECRET_KEY", shortest=50)
SECRET_KEY = _given_key or conceal(data_folder.kept_token(DATA_DIR / "secret-key", 32))
SECRET_KEY_IS_GIVEN = bool(_given_key)
MACHINE_ID = data_folder.kept_token(DATA_DIR / "machine-id", 4)

DEBUG = False
MODEL_TIMEOUT = environment.seconds("HIVE_MODEL_TIMEOUT", 180)
METRICS_TOKEN = environment.secret("HIVE_METRICS_TOKEN", shortest=16)

_public = environment.public_address("HIVE_PUBLIC_URL")
PUBLIC_URL = _public.geturl()
OTHER_HOSTS = environment.text("HIVE_ALLOWED_HOSTS").replace(",", " ").split()
if PUBLIC_URL:
    OTHER_HOSTS.append(split_domain_port(_public.netloc)[0])
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", *OTHER_HOSTS]
# See `hive.guards.at_public_address` for how a request gets that scheme and host.
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = _public.scheme == "https"
SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = SESSION_COOKIE_SECURE
SECURE_HSTS_SECONDS = 30 * 86_400 * SESSION_COOKIE_SECURE  # Browsers' built-in lists take only a year or more.
ALLAUTH_TRUSTED_PROXY_COUNT = int(SESSION_COOKIE_SECURE)  # Hive speaks no TLS, so there is one.

DATABASES = {"default": database_settings(environment.text("HIVE_DATABASE_URL"), DATA_DIR)}
# It counts sign-in attempts, which every server must see.
CACHES = {
    "default": {
        "BACKEND": "django.core.cache.backends.db.DatabaseCache",
        "LOCATION": "core_cache",
        "OPTIONS": {"MAX_ENTRIES": 100_000},
    }
}

INSTALLED_APPS = [
    "hive",
    "compat",
    "reviews",
    "traces",
    "experiments",
    "evaluators",
    "datasets",
    "projects",
    "core",
    "allauth",
    "allauth.account",
    "allauth.socialaccount",
    "django_htmx",
    "drf_spectacular_sidecar",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "django.middleware.common.CommonMiddleware",
    "servestatic.middleware.ServeStaticMiddleware",
    "django.middleware.csp.ContentSecurityPolicyMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "projects.middleware.SignInRequiredMiddleware",
    "projects.middleware.name_the_actor",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "allauth.account.middleware.AccountMiddleware",
    "core.dialogs.leave_dialogs",
]
ROOT_URLCONF = "hive.urls"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [BASE_DIR / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "builtins": ["django.templatetags.static", "django.contrib.humanize.templatetags.humanize", "core.links"],
            "context_processors": [
                "django.template.context_processors.request",
                "django.template.context_processors.csp",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "projects.access.page_context",
            ],
        },
    }
]

STATIC_URL = "/static/"
STATICFILES_DIRS = [BASE_DIR / "static"]
SERVESTATIC_USE_FINDERS = True
SERVESTATIC_USE_MANIFEST = False
SERVESTATIC_ALLOW_ALL_ORIGINS = False

USE_I18N = False
TIME_ZONE = "UTC"

AUTH_USER_MODEL = "projects.User"
AUTHENTICATION_BACKENDS = ["allauth.account.auth_backends.AuthenticationBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("MinimumLength", "CommonPassword", "NumericPassword")
]
LOGIN_URL = "account_login"
LOGIN_REDIRECT_URL = "home"
ACCOUNT_ADAPTER = "projects.accounts.InvitationOnlyAdapter"
ACCOUNT_EMAIL_VERIFICATION = "none"
ACCOUNT_LOGIN_METHODS = {"email"}
ACCOUNT_LOGOUT_REDIRECT_URL = "account_login"
ACCOUNT_SESSION_REMEMBER = True
ACCOUNT_SIGNUP_FIELDS = ["email*", "password1*", "password2*"]
ACCOUNT_USER_MODEL_USERNAME_FIELD = None
ACCOUNT_RATE_LIMITS = {"login": "120/m/ip", "login_failed": "30/m/ip,5/5m/key"}  # An office shares one address.
ACCOUNT_EMAIL_UNKNOWN_ACCOUNTS = False
ACCOUNT_EMAIL_SUBJECT_PREFIX = ""
PASSWORD_RESET_TIMEOUT = 86_400

MAILERS = environment.mailers("HIVE_EMAIL_URL")
SENDS_MAIL = bool(environment.text("HIVE_EMAIL_URL"))
DEFAULT_FROM_EMAIL = environment.sender("HIVE_EMAIL_FROM", f"hive@{_public.hostname or 'localhost'}".replace(":", "-"))

_oidc = environment.identity_provider()
OIDC_ID, OIDC_NAME = (_oidc["provider_id"], _oidc["name"]) if _oidc else ("", "")
if _oidc:  # It is slow to import.
    INSTALLED_APPS.append("allauth.socialaccount.providers.openid_connect")
SOCIALACCOUNT_PROVIDERS = {"openid_connect": {"APPS": [_oidc] if _oidc else []}}
SOCIALACCOUNT_ADAPTER = "projects.single_sign_on.InvitedOrKnownAdapter"
SOCIALACCOUNT_EMAIL_AUTHENTICATION_AUTO_CONNECT = True

# Browsers share cookies between the ports of a host, so these must differ from any other local server's.
SESSION_COOKIE_NAME = "hive_session"
CSRF_COOKIE_NAME = "hive_csrf"
CSRF_COOKIE_HTTPONLY = True
CSRF_FAILURE_VIEW = "hive.views.csrf_failure"
MESSAGE_STORAGE = "django.contrib.messages.storage.session.SessionStorage"
SECURE_CSP = {
    "default-src": [CSP.NONE],
    "script-src": [CSP.SELF],
    # The hash is the empty string's: Plotly makes an empty <style> and fills it through the CSSOM.
    # The nonce is for CodeMirror's.
    "style-src": [CSP.SELF, CSP.NONCE, "'sha256-47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU='"],
    "img-src": [CSP.SELF, "data:"],
    "font-src": [CSP.SELF],
    "connect-src": [CSP.SELF],
    "form-action": [CSP.SELF],
    "base-uri": [CSP.NONE],
    "frame-ancestors": [CSP.NONE],
}
# Files arrive in chunks smaller than this, so it bounds a request and not an upload.
DATA_UPLOAD_MAX_MEMORY_SIZE = 8 * 2**20
DATA_UPLOAD_MAX_NUMBER_FIELDS = 5000

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": ["projects.authentication.KeyAuthentication"],
    "DEFAULT_PERMISSION_CLASSES": ["projects.authentication.HasKey"],
    "DEFAULT_RENDERER_CLASSES": ["core.api_replies.JsonRenderer"],
    "DEFAULT_SCHEMA_CLASS": "hive.openapi.AnnotatedSchema",
    "EXCEPTION_HANDLER": "core.api_replies.reply_to_exception",
    "URL_FORMAT_OVERRIDE": None,
}

SPECTACULAR_SETTINGS = {
    "TITLE": "Hive",
    "VERSION": "1",
    "OAS_VERSION": "3.1.0",
    "DESCRIPTION": "A key from a project's settings page reads and changes that project, as an editor can. "
    f"A request can hold {DATA_UPLOAD_MAX_MEMORY_SIZE >> 20} MB; a larger file goes as an upload, in chunks. "
    'A list gives the address of its `next` page. An error is `{"error": {"code", "message"}}`.',
    "SCHEMA_PATH_PREFIX": "/api/v1/",
    "SORT_OPERATIONS": False,
    "POSTPROCESSING_HOOKS": [],
}

LOG_FORMAT = environment.choice("HIVE_LOG_FORMAT", "text", "json")
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"text": {"()": "core.logs.TextLines"}, "json": {"()": "core.logs.JsonLines"}},
    "handlers": {"console": {"class": "logging.StreamHandler", "formatter": LOG_FORMAT}},
    "root": {"handlers": ["console"], "level": "WARNING"},
    "loggers": {
        "django": {"level": "WARNING", "handlers": []},
        "asyncio": {"filters": [is_no_hang_up]},
        "hive": {"level": "INFO" if LOG_FORMAT == "json" else "WARNING"},
        "dbos": {"level": "ERROR", "handlers": ["console"], "propagate": False},  # Or it makes a handler of its own.
        # They would warn of every address that is refused or not found.
        "django.request": {"level": "ERROR"},
        "django.security.csrf": {"level": "ERROR"},
        "django.security.DisallowedHost": {"level": "CRITICAL"},
    },
}
