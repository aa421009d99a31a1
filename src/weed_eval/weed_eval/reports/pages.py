"""Self-contained HTML reports."""

import base64
from pathlib import Path
from typing import Any

import jinja2

from weed_core.images import Pixels, encode_image

TEMPLATES = Path(__file__).parents[1] / "templates"


def data_uri(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def picture_uri(rgb: Pixels) -> str:
    return data_uri(encode_image(rgb, ".jpg", jpeg_quality=80), "image/jpeg")


def write_page(path: Path, template: Path, **values: Any) -> None:
    """Render a template, which may extend page.html.jinja. Every value is escaped."""
    loader = jinja2.FileSystemLoader([template.parent, TEMPLATES])
    environment = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    path.write_text(environment.get_template(template.name).render(**values), "utf-8", "replace")
