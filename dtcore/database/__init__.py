"""Tables in databases: the drivers, and the `Dataset` that counts its rows there."""
