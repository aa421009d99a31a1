"""KDOSS-Net's last step: a vision-language model comments on a photo's weeds. Nothing here reaches a nozzle."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from PIL import Image

from weed_core import images
from weed_core.errors import InputError
from weed_core.images import Pixels

WARNING = (
    "Unverified: a language model wrote this. "
    "Check any product, rate and timing against the product label and local rules."
)
_LEAST_SHARE = 5e-5  # Of the image. Smaller specks are not counted as weeds.


def measure(mask: Pixels, classes: Sequence[str]) -> dict[str, Any]:
    if "weed" not in classes:
        raise InputError(f"The mask's classes ({', '.join(classes)}) do not include weed.")
    is_weed = mask == classes.index("weed")
    sizes = cv2.connectedComponentsWithStats(is_weed.view(np.uint8))[2][1:]
    widths_px = sizes[sizes[:, 4] >= _LEAST_SHARE * mask.size, 2:4].max(1, initial=0)
    return {
        "weed_count": len(widths_px),
        "median_weed_px": float(np.median(widths_px)) if len(widths_px) else 0.0,
        "largest_weed_px": int(widths_px.max(initial=0)),
        "weed_cover": float(is_weed.mean()),
        "crop_cover": float((mask == classes.index("crop")).mean()) if "crop" in classes else 0.0,
    }


def question(figures: dict[str, Any], width_px: int, crop: str) -> str:
    return (
        f"On the left is a photo of a field{f' of {crop}' if crop else ''}. On the right, its weeds are marked red and "
        f"its crop green. There are {figures['weed_count']} weeds, "
        f"typically {figures['median_weed_px']:.0f} and at most "
        f"{figures['largest_weed_px']} pixels across in a photo {width_px} wide. "
        f"Weeds cover {figures['weed_cover']:.1%} "
        f"of the ground and the crop {figures['crop_cover']:.1%}. Describe the weeds' size, shape and likely kind. "
        "Then say which kinds of herbicide would suit them, and in what order."
    )


def advise(rgb: Pixels, mask: Pixels, classes: Sequence[str], model: str, crop: str, tokens: int) -> dict[str, Any]:
    from transformers import AutoModelForImageTextToText, AutoProcessor

    figures = measure(mask, classes)
    asked = question(figures, rgb.shape[1], crop)
    try:
        processor, network = AutoProcessor.from_pretrained(model), AutoModelForImageTextToText.from_pretrained(model)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot load the vision-language model {model}: {str(error).splitlines()[0]}") from error
    # One picture, since some models take no more.
    picture = Image.fromarray(np.hstack([rgb, images.overlay(rgb, mask, images.palette(classes))]))
    picture.thumbnail((1024, 1024))
    if hasattr(processor.image_processor, "do_image_splitting"):
        processor.image_processor.do_image_splitting = False
    turns = [{"role": "user", "content": [{"type": "image"}, {"type": "text", "text": asked}]}]
    inputs = processor(
        text=processor.apply_chat_template(turns, add_generation_prompt=True), images=[picture], return_tensors="pt"
    )
    written = network.generate(
        **inputs.to(network.dtype), max_new_tokens=tokens, do_sample=False, repetition_penalty=1.1
    )
    answer = processor.decode(written[0, inputs["input_ids"].shape[1] :], skip_special_tokens=True).strip()
    return figures | {"model": model, "question": asked, "advice": answer, "verified": False, "warning": WARNING}
