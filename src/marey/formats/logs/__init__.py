"""Logs of joint values: tables, array files, data sets of episodes and ROS bags."""
