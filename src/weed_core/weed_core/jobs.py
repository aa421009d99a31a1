"""What a farm's spray record says of a job, beyond what the robot measures."""

from typing import Any

from pydantic import Field

from weed_core.config import Config

MOST_LETTERS = 200


def _text(description: str) -> Any:
    return Field("", max_length=MOST_LETTERS, coerce_numbers_to_str=True, description=description)


class JobDetails(Config):
    """The details of the jobs that begin without the console."""

    field: str = _text("The field's name. By default, that of the boundary's file.")
    parcel: str = _text("Its number in the area-aid application.")
    crop: str = _text("The crop's name.")
    crop_code: str = _text("Its EPPO code, such as ZEAMX.")
    growth_stage: str = _text("Its BBCH stage.")
    operator: str = _text("Who is responsible.")
    product: str = _text("The product's name.")
    authorisation: str = _text("Its authorisation number.")
    dose_l_per_ha: float = Field(0.0, ge=0, le=10_000, description="Product for each hectare that is wetted.")
    nozzle_flow_l_per_min: float = Field(0.0, ge=0, le=100, description="Of one open nozzle; 0 if it is not known.")
