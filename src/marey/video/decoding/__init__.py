"""Reading footage: video files, and the camera streams of logs."""
