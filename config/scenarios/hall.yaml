# Across a 20 × 20 m hall, while two people walk its width in opposite directions.
layout: hall
people: 2
map: true
model: hall
planning:
  margin_m: 0.08
