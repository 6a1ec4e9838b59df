"""What the user has open and selected. Nothing here knows how it is drawn."""
