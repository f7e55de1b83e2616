"""What a frame can be asked after it is drawn: picks, flow, silhouettes, and why it is empty."""
