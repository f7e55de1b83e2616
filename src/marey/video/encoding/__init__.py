"""An encoder for each kind of output that `VideoWriter` writes, and the colour conversions that they need."""
