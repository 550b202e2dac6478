"""AWS's signature on a request, made by opensearch-py's signer."""

from typing import Any
from urllib.parse import parse_qsl, quote, urlencode

from search_core.errors import EngineError


def as_signed(target: str) -> str:
    """A URL or path with its query fully escaped, which is the form that AWS checks a signature against."""
    path, mark, query = target.partition("?")
    return path + mark + urlencode(parse_qsl(query, keep_blank_values=True), quote_via=quote)


def aws_signer(region: str) -> Any:
    """Signs as whoever AWS's usual chain of credentials finds. Its libraries are imported only here."""
    import botocore.exceptions
    import botocore.session
    from opensearchpy.helpers.signer import AWSV4Signer

    class Signer(AWSV4Signer):
        def sign(self, *request: Any, **options: Any) -> dict[str, str]:
            try:
                return super().sign(*request, **options)
            except (botocore.exceptions.BotoCoreError, botocore.exceptions.ClientError) as error:
                raise EngineError(
                    f"The AWS credentials could not be renewed ({type(error).__name__}). Sign in to AWS again."
                ) from None

        @staticmethod
        def _fetch_url(url: str, headers: dict[str, str] | None) -> str:
            # The signer would write a space in the query as +, and AWS expects %20.
            return as_signed(url)

    try:
        identity = botocore.session.get_session().get_credentials()
    except botocore.exceptions.BotoCoreError:
        identity = None
    if identity is None:
        raise EngineError("No AWS credentials were found. Set AWS_PROFILE, or AWS_ACCESS_KEY_ID and its secret key.")
    return Signer(identity, region, "es")
