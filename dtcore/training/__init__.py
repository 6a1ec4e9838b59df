"""What growing asks of its data, and the plain splitter that scores the answers."""
