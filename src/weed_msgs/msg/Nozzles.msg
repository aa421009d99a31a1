# The valves' next moments. Each message replaces the last, and outside its pulses every valve is closed.
std_msgs/Header header
bool[] open       # Whether each nozzle has a pulse, for a driver that cannot time them.
Pulse[] pulses
string inhibited  # Why the safety node has closed them all, if it has.
