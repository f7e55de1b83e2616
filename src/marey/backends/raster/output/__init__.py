"""From a finished tile to the images: the resolve for colour, and the sensors."""
