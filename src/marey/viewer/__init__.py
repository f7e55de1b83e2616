"""An interactive viewer: one controller that takes events and gives pictures, and a window and a widget to show it."""
