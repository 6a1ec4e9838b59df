"""The concepts that the help explains. A formula follows its definition on a line of its own."""

CONCEPTS = {
    "Parts of a tree": {
        "leaf": "A node with no split. It predicts its commonest class, the one of least "
        "expected cost, or its mean.",
        "candidate": "A split that might be made. Each column offers its best.",
        "threshold": "Where a column of numbers is cut, usually midway between two of its values.",
        "missing value": "An empty cell, or a word such as NA. CART learns a branch for such "
        "rows; ID3 and C4.5 share them out between the branches.",
    },
    "Impurity": {
        "impurity": "How mixed a node's rows are; 0 if they all agree. Below, p is a class's "
        "share of the rows, and Σ adds up.",
        "gini": "The chance that two rows drawn from a node differ in class.\n1 − Σ p²",
        "entropy": "The bits that it takes to name a row's class.\n−Σ p·log₂(p)",
    },
    "Choosing a split": {
        "gini gain": "The gini that a split takes away. Each branch counts by its share w of the "
        "rows. CART ranks by it.\ngini − Σ w·gini(branch)",
        "information gain": "The same for entropy. ID3 ranks by it.\nentropy − Σ w·entropy(branch)",
        "gain ratio": "Information gain over split information, which holds back columns with "
        "many categories. C4.5 ranks by it.\ninformation gain / −Σ w·log₂(w)",
        "variance reduction": "The gain where the target is a number.\n"
        "variance − Σ w·variance(branch)",
        "adjusted p": "How often chance alone would make a split's branches differ so much, by χ² "
        "or F. CHAID ranks by it, and marks one that is not significant n.s.\n"
        "p × the ways to merge the categories",
    },
    "Checking a tree": {
        "holdout": "Rows kept out of training, which show how the tree does on new data.",
        "overfitting": "Fitting the training rows' accidents: their score goes on rising while "
        "the holdout's falls.",
        "pruning": "Cutting a grown tree back, to undo overfitting.",
        "AUC": "The chance that the tree gives a positive row a higher rate than another row. "
        "It is 0.5 by chance.",
        "PSI": "How far new rows' shares a of the leaves are from training's e.\nΣ (a − e)·ln(a/e)",
    },
    "Segments": {
        "positive class": "The one whose rate is given. Of two, it is the rarer unless chosen.",
        "cut-off": "The rate from which a leaf predicts the positive class.",
        "precision": "Of the rows that are predicted to have a class, the share that do.",
        "recall": "Of the rows that have a class, the share that are predicted to.",
        "capture": "The share of all positive rows in a leaf and in those with higher rates.",
        "lift": "How many times commoner a class is in a leaf than in the whole table.\n"
        "the leaf's rate / the overall rate",
    },
}
