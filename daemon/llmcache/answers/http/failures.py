"""Reports the server's own errors, in a shape that both providers' SDKs and our clients read."""

from starlette.requests import Request
from starlette.responses import JSONResponse

# Twice what Anthropic takes in one request.
MAX_BODY_BYTES = 64 << 20
ERROR_TYPES = {
    401: "authentication_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    502: "api_error",
    503: "api_error",
    504: "timeout_error",
}


class Failure(Exception):
    """An error with its HTTP status."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status

    def response(self) -> JSONResponse:
        kind = ERROR_TYPES.get(self.status, "invalid_request_error")
        error = {"type": kind, "message": f"llmcache: {self}", "param": None, "code": None}
        # The challenge makes a browser ask for the token.
        headers = {"www-authenticate": 'Basic realm="llmcache"'} if self.status == 401 else None
        return JSONResponse({"type": "error", "error": error}, self.status, headers)


async def read_body(request: Request) -> bytes:
    chunks = []
    size = 0
    declared = int(request.headers.get("content-length", 0))
    async for chunk in request.stream():
        size += len(chunk)
        if max(size, declared) > MAX_BODY_BYTES:
            raise Failure(413, f"The request is over {MAX_BODY_BYTES >> 20} MB. Send a smaller one.")
        chunks.append(chunk)
    return b"".join(chunks)
