"""A recorded run as a page or a video."""
