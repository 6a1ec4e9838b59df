"""The arithmetic written out. The Working panel and the worked solution show the same blocks."""
