"""A tree as pictures, rules, SQL, Python, a report and handouts.

Start with `formats`, which hands a tree to the module that writes each format. Every picture, also
the explorer's, gets its text from `cards` and its places from `layout`.
"""

from dtcore.export.cards import DISAGREES_MARK, HAND_MADE_MARK, Cards, rounded_count
from dtcore.export.cell_faces import (
    Piece,
    PieceRole,
    count_line,
    line_width,
    prediction_line,
)
from dtcore.export.diagram import (
    NARROWEST_DIAGRAM,
    DiagramFitter,
    DiagramOptions,
    FittedDiagram,
)
from dtcore.export.dialects import DATABASES
from dtcore.export.drawing import Drawing
from dtcore.export.evaluation import Evaluation
from dtcore.export.formats import FORMATS_WITH_DEPTH, choose_export_format, export_tree
from dtcore.export.frames import csv_of, segments_frame, write_csv
from dtcore.export.layout import Room, Spot
from dtcore.export.palette import (
    CLASS_SHADES,
    GREY_LABEL,
    BarCell,
    apportioned,
    class_colour,
    class_shade,
    class_symbol,
    plain_bar,
    stacked_bar,
)
from dtcore.export.sql import Query, SqlOptions, usual_dialect, usual_table
from dtcore.export.why import Explanation, explanation, plain_value
