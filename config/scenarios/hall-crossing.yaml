# Corner to corner of a 20 × 20 m hall, while two people cut across at an angle.
layout: hall-crossing
people: 2
map: true
model: hall
planning:
  margin_m: 0.08
