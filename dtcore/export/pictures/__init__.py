"""The tree as SVG, DOT and Mermaid: one picture, written in three languages."""
