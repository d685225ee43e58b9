"""What the service takes and gives, as its OpenAPI description has it."""

from pydantic import BaseModel, ConfigDict, Field


class Options(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    threshold: float | None = Field(None, description="The lowest score to report, from 0 to 1.")
    min_size: float | None = Field(None, description="The smallest object's height in pixels.")
    max_size: float | None = Field(None, description="The largest object's height in pixels.")
    scale: str = Field("auto", description="How many times as large objects are as in training.")
    region: list[str] = Field(
        [], description="[NAME=]x1,y1,x2,y2, or the x,y of a polygon's corners. May be repeated."
    )
    expect: list[str] = Field(
        [], description="[REGION:]LABEL=N, =LOW-HIGH or =LOW-, for a verdict. May be repeated."
    )
    only: bool = Field(False, description="Expect none of any label that `expect` does not name.")
    pixel_size: str | None = Field(None, description="Such as 0.25um, to measure the objects.")


REPEATABLE = ("region", "expect")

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
    """In pixels of the upright image. Only a model that knows angles gives `cx` to `angle`."""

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
    length: float | None = Field(None, description="With `pixel_size`: the box's longer side.")
    breadth: float | None = None
    unit: str | None = None
    cut: bool | None = Field(None, description="Whether the image's edge cuts the object.")
    regions: list[str] | None = Field(None, description="The named regions that hold it.")


class Sizes(BaseModel):
    """Of one label's objects, without those that are cut."""

    measured: int
    length_mean: float | None
    breadth_mean: float | None
    length_sd: float | None
    breadth_sd: float | None


class Answer(BaseModel):
    width: int
    height: int
    scale: str | None = Field(None, description="The one that was used, unless that is 1.")
    detections: list[Detection] = Field(description="Best first.")
    counts: dict[str, int] = Field(description="For every label of the model.")
    passed: bool | None = Field(None, alias="pass", description="With `expect` or `only`.")
    reasons: list[str] | None = Field(None, description="What was found and wanted, if it failed.")
    warning: str | None = Field(None, description="Why the result cannot be trusted.")
    regions: dict[str, dict[str, int]] | None = Field(None, description="Counts by region's name.")
    sizes: dict[str, Sizes] | None = Field(None, description="With `pixel_size`: by label.")
    unit: str | None = None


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
