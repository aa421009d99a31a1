# One visit to one field. The texts and numbers are those of the settings under `job`.
uint32 id
bool ordered     # By an operator, and not begun from the settings.
string boundary  # The field and its zones as GeoJSON, or empty.
string field
string parcel
string crop
string crop_code
string growth_stage
string operator_name
string product
string authorisation
float64 dose_l_per_ha
float64 nozzle_flow_l_per_min
