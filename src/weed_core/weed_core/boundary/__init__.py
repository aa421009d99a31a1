"""A field's boundary and its zones, from the files that farm software writes."""

from weed_core.boundary.areas import Area, Zone
from weed_core.boundary.field import Boundary
from weed_core.boundary.reading import boundary_from_text, read_boundaries, read_boundary

__all__ = ["Area", "Boundary", "Zone", "boundary_from_text", "read_boundaries", "read_boundary"]
