"""What a tree is: splits, nodes and their statistics, and how rows go down it."""
