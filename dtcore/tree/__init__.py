"""What a tree is: its columns, target, splits and nodes, the criteria and the algorithms."""
