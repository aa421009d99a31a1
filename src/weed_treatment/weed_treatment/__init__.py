"""Weed sightings → targets → nozzle pulses, and the log of it all."""
