"""From raw columns to a typed `Table`, with its rows chosen and its columns given their roles."""
