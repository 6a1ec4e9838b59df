"""The data set whose rows stay in a database, which counts while we choose."""
