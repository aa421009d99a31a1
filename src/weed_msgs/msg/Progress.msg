# How far the job has come. Metres and litres.
std_msgs/Header header
uint32 job
float64 covered       # The area that has been under the boom, with the headlands.
uint32 weeds_treated  # In a dry run, those that would have been.
float64 litres
float64 tank          # What is left, from 0 to 1, or NaN if that is not known.
float64[] origin      # The longitude and latitude from which the job measures, or empty in the odometry frame.
float64[] pose        # The robot's x, y and yaw from there, or empty while that is not known.
