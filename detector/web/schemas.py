"""What the service takes and gives, as its OpenAPI description has it."""

from pydantic import BaseModel, ConfigDict, Field


class Options(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    threshold: float | None = Field(None, description="The lowest score to report, from 0 to 1.")
    min_size: float | None = Field(None, description="The smallest object's height in pixels.")
    max_size: float | None = Field(None, description="The largest object's height in pixels.")
    region: str | None = Field(None, description="x1,y1,x2,y2, or the x,y of a polygon's corners.")


_FILE = {"type": "string", "format": "binary"}
_FORM = {"image": _FILE} | Options.model_json_schema()["properties"]
IMAGE_BODY = {
    "required": True,
    "content": {
        "application/octet-stream": {"schema": _FILE},
        "multipart/form-data": {
            "schema": {"type": "object", "properties": _FORM, "required": ["image"]}
        },
    },
}


class Detection(BaseModel):
    """In pixels of the upright image. Only a model that knows angles gives the last five."""

    label: str
    score: float
    x1: float
    y1: float
    x2: float
    y2: float
    cx: float | None = None
    cy: float | None = None
    width: float | None = None
    height: float | None = None
    angle: float | None = Field(None, description="Degrees clockwise.")


class Answer(BaseModel):
    width: int
    height: int
    detections: list[Detection] = Field(description="Best first.")
    counts: dict[str, int] = Field(description="For every label of the model.")


class Refusal(BaseModel):
    detail: str = Field(description="The cause.")


REFUSALS: dict[int | str, dict] = {
    status: {"model": Refusal, "description": description}
    for status, description in {
        400: "The image cannot be read.",
        401: "The token is missing or wrong.",
        408: "The upload stalled.",
        413: "The request or the image is too large, or the search would take too long.",
        422: "A parameter is unknown, repeated or out of range.",
        503: "The queue is full. Try again.",
    }.items()
}
