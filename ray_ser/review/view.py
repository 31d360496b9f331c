"""What each page starts from: the desk, the address and its filters."""

import functools
import re
import shlex
from typing import Annotated, Any

from fastapi import Depends, Request
from markupsafe import Markup, escape
from starlette.responses import HTMLResponse

from ray_ser.reporting import pages
from ray_ser.reporting.sheet_format import clip_path
from ray_ser.reporting.transcripts import search_terms
from ray_ser.review import address
from ray_ser.review.call import turn_key
from ray_ser.review.desk import Desk


def _marked(text: str, query: str) -> Markup:
    """With what a search found in <mark>."""
    pattern = "|".join(r"\W*".join(map(re.escape, words)) for words in search_terms(query))
    pieces = re.split(rf"(?<![a-z0-9])({pattern})", text, flags=re.IGNORECASE) if pattern else [text]
    return Markup().join(Markup("<mark>%s</mark>") % p if n % 2 else escape(p) for n, p in enumerate(pieces))


_TEMPLATES = pages.templates("ray_ser.review")
_TEMPLATES.filters.update(marked=_marked, shell_word=shlex.quote, turn_key=turn_key, clip_path=clip_path)
_TEMPLATES.globals.update(COLUMN_PREFIX=address.COLUMN_PREFIX)


def fragment(template: str, **values: Any) -> str:
    return _TEMPLATES.get_template(template).render(**values)


def message_page(status: int, title: str, message: str, **more: Any) -> HTMLResponse:
    """It holds nothing of the calls, so that a stranger may see it."""
    return HTMLResponse(fragment("message.html", title=title, message=message, **more), status)


class View:
    def __init__(self, request: Request) -> None:
        self.desk: Desk = request.app.state.desk
        self.query = request.query_params
        self.filters = address.filters_of(self.query, self.desk.zone)
        self.archive = self.desk.archive()
        self.link = functools.partial(address.link, self.query)

    def render(self, template: str, **values: Any) -> HTMLResponse:
        calls = self.archive.calls
        page = fragment(
            template,
            view=self,
            calls=calls,
            categories=calls.categories,
            colours=pages.colours(calls.emotions),
            **values,
        )
        return HTMLResponse(page)


CurrentView = Annotated[View, Depends()]
