"""The pages put together behind the gate, and what people see when one fails."""

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse, Response
from starlette.staticfiles import StaticFiles

from ray_ser.errors import RaySerError, RecordingError, UsageError
from ray_ser.review import call_pages, label_pages, trend_pages
from ray_ser.review.call import NotFound
from ray_ser.review.desk import Desk
from ray_ser.review.gate import Gate, Tokens
from ray_ser.review.view import message_page

_ADVICE = {
    "not_found": "The tables keep only a recording's path, so it must stay where it was scored.",
    "changed": "Its words and masks may no longer fit it. Score it again.",
    "raw_format_needed": "Start the app with the one that scoring had.",
}


def make_app(desk: Desk, tokens: Tokens) -> FastAPI:
    # FastAPI's own documentation pages load scripts from the network, and a trace would hold the token.
    app = FastAPI(openapi_url=None, redirect_slashes=False, telemetry={"tracing": False, "logs": False})
    app.state.desk = desk
    for module in (call_pages, trend_pages, label_pages):
        app.include_router(module.router)
    app.mount("/static", StaticFiles(packages=[("ray_ser.review", "static")]))
    for kind in (RaySerError, NotFound, HTTPException, RequestValidationError):
        app.add_exception_handler(kind, _explain)
    app.add_middleware(Gate, tokens=tokens, refuse=message_page)
    return app


def _explain(request: Request, error: Exception) -> Response:
    match error:
        case RecordingError():
            status, title = 404, "No audio"
            message = f"The audio cannot be read: {error}. {_ADVICE.get(error.code, '')}".strip()
        case NotFound():
            status, title, message = 404, "Not found", str(error)
        case HTTPException():
            status, title, message = error.status_code, error.detail, "The app has no such page."
        case UsageError():
            status, title, message = 400, "That cannot be shown", _sentence(error)
        case RaySerError():
            status, title, message = 503, "Storage failed", _sentence(error)
        case _:
            status, title, message = 400, "Bad request", "The request has a value of the wrong kind."
    if "text/html" in request.headers.get("accept", ""):
        return message_page(status, title, message, is_inside=True)
    return JSONResponse({"message": message}, status)


def _sentence(error: Exception) -> str:
    text = str(error)
    return text[:1].upper() + text[1:] + "." * (not text.endswith("."))
