"""The page that the robot serves to its operator."""
