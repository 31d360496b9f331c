"""Which failures of storage pass, and how long each is worth waiting for."""

import os

from ray_ser.errors import UsageError

PATIENCE_VARIABLE = "RAY_SER_STORAGE_PATIENCE_S"
DEFAULT_PATIENCE_S = 60.0
REFUSAL_PATIENCE_S = 3.0
"""Refused credentials are nearly always wrong ones, and the user is waiting to hear so."""

_PASSING_S3_CODES = {
    "ConditionalRequestConflict",
    "ExpiredToken",
    "KMS.ThrottlingException",
    "OperationAborted",
    "RequestTimeout",
    "TokenRefreshRequired",
}
DENIED_S3_CODES = ("403", "AccessDenied", "InvalidObjectState")
"""Answers that may concern one object alone."""


def s3_error(error: BaseException | None) -> tuple[int, str] | None:
    """The HTTP status and the code that S3 answered with, if that is what lies behind an error."""
    while error is not None:
        response = getattr(error, "response", None)
        if isinstance(response, dict):
            status = response.get("ResponseMetadata", {}).get("HTTPStatusCode", 0)
            return status, response.get("Error", {}).get("Code", "")
        error = error.__cause__
    return None


def patience_for(error: Exception, refusal_s: float) -> float | None:
    """How long a failure is worth retrying, or None if it is no failure of storage."""
    try:
        patience = float(os.environ.get(PATIENCE_VARIABLE, DEFAULT_PATIENCE_S))
    except ValueError:
        raise UsageError(f"{PATIENCE_VARIABLE} must be a number of seconds") from None
    if type(error).__name__ == "FileExpired":
        # The file was swapped while s3fs had it open.
        return patience
    if answer := s3_error(error):
        status, code = answer
        if status >= 500 or status in (408, 429) or code in _PASSING_S3_CODES:
            return patience
        if code in DENIED_S3_CODES:
            return min(patience, refusal_s)
        # A HEAD response has no body, so an expired token shows as a bare 400.
        return min(patience, REFUSAL_PATIENCE_S) if status in (401, 403) or code == "400" else 0
    if type(error).__name__ in ("NoCredentialsError", "ParamValidationError", "ProfileNotFound"):
        return 0
    library = type(error).__module__.partition(".")[0]
    if isinstance(error, ConnectionError | TimeoutError) or library in ("aiobotocore", "aiohttp", "botocore"):
        return patience
    if library == "paramiko":
        # A server that is given many connections at once drops some of them.
        return patience if type(error).__name__ == "SSHException" and "banner" in str(error) else 0
    return 0 if isinstance(error, OSError | EOFError) else None
