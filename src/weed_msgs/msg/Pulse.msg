# Drive one valve open between two times, in seconds after the header's stamp. The valve's lag is allowed for.
uint16 nozzle  # Counted from the right end of the boom.
float32 start
float32 end
uint64 weed_id
