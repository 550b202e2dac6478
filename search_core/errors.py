"""Faults that a user can mend. Each message is one line that ends in the remedy."""


class MoocsearchError(Exception):
    """Shown as one line by the command, and as `{error: {code, message}}` with `status` over HTTP."""

    code = "error"
    status = 500
    exit_status = 1


class BadRequestError(MoocsearchError):
    code = "bad_request"
    status = 400


class NotFoundError(MoocsearchError):
    code = "not_found"
    status = 404


class SettingsError(MoocsearchError):
    code = "bad_settings"


class SourceError(MoocsearchError):
    code = "bad_source"


class ModelError(MoocsearchError):
    code = "bad_model"


class BundleError(MoocsearchError):
    code = "bad_bundle"
    status = 503


class NoBundleError(BundleError):
    code = "not_indexed"


class PendingError(BundleError):
    code = "still_indexing"


class BusyError(MoocsearchError):
    code = "busy"
    status = 409
    exit_status = 75  # EX_TEMPFAIL


class EngineError(MoocsearchError):
    code = "engine"
    status = 503


class EngineUnavailableError(EngineError):
    code = "engine_unavailable"


class StoreError(MoocsearchError):
    code = "event_store"
    status = 503


class EditLogError(MoocsearchError):
    code = "edit_log"
    status = 503


class UnauthorizedError(MoocsearchError):
    code = "unauthorized"
    status = 401


class TooLargeError(MoocsearchError):
    code = "too_large"
    status = 413


class TooManyRequestsError(MoocsearchError):
    code = "too_many_requests"
    status = 429


class OverloadedError(MoocsearchError):
    code = "overloaded"
    status = 503


class DeadlineError(MoocsearchError):
    code = "deadline"
    status = 504


class SkippedError(Exception):
    """An optional stage did not run, for a reason that is already logged or that needs no log."""
