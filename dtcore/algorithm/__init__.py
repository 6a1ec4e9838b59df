"""The criteria and the algorithms, as functions of node statistics. Nothing here sees a row."""
