"""What the help explains: the concepts of an introductory course, and the screen's marks.

The Chinese terms are those of Zhou Zhihua's 机器学习 and Li Hang's 统计学习方法, whose tables are
bundled. Where the two books differ, Zhou's term comes first.
"""

from dtcore.tree import SEEN_LABEL
from tui.widgets.definitions import Term

CONCEPTS = {
    "A tree": [
        Term(
            "split",
            "A question about one column, which divides a node's rows among its branches. A tree "
            "grows by taking the split that leaves the branches least mixed.",
            chinese="划分、切分",
        ),
        Term(
            "leaf",
            "A node with no split. It predicts its commonest class, the one of least expected "
            "cost, or its mean.",
            chinese="叶结点",
        ),
    ],
    "How mixed a node is": [
        Term(
            "impurity",
            "How mixed a node's rows are. It is 0 if they all agree. Below, p is a class's share "
            "of the rows, and Σ adds up.",
            chinese="不纯度",
        ),
        Term(
            "gini",
            "The chance that two rows drawn from a node, with replacement, differ in class.",
            formula="1 − Σ p²",
            chinese="基尼值、基尼指数",
        ),
        Term(
            "information",
            "How surprising a class is, in bits. The rarer it is, the more it tells.",
            formula="−log₂ p",
            chinese="信息量",
        ),
        Term(
            "entropy",
            "The mean information of a node's rows, in bits.",
            formula="−Σ p·log₂ p",
            chinese="信息熵、经验熵",
        ),
        Term(
            "error",
            "The share of the rows that the commonest class gets wrong.",
            formula="1 − the largest p",
            chinese="错误率、分类误差率",
        ),
    ],
    "Choosing a split": [
        Term("candidate", "A split that might be made. Each column offers its best."),
        Term(
            "threshold",
            "Where a column of numbers is cut, usually midway between two of its values.",
            chinese="划分点、切分点",
        ),
        Term(
            "weighted gini",
            "The gini that is left after a split. Each branch counts by its share w of the rows.",
            formula="Σ w·gini(branch)",
            chinese="基尼指数",
        ),
        Term(
            "gini gain",
            "The gini that a split takes away. CART ranks by it.",
            formula="gini − weighted gini",
        ),
        Term(
            "weighted entropy",
            "The entropy that is left after a split.",
            formula="Σ w·entropy(branch)",
            chinese="经验条件熵",
        ),
        Term(
            "information gain",
            "The entropy that a split takes away. ID3 ranks by it.",
            formula="entropy − weighted entropy",
            chinese="信息增益",
        ),
        Term(
            "split info",
            "The entropy of the branches' sizes. It grows with their number.",
            formula="−Σ w·log₂ w",
            chinese="固有值",
        ),
        Term(
            "gain ratio",
            "It holds back a column of many categories, such as a row number, which has a high "
            "gain and predicts nothing. C4.5 ranks by it.",
            formula="information gain / split info",
            chinese="增益率、信息增益比",
        ),
        Term(
            "variance reduction",
            "The gain where the target is a number. It is highest where RSS, the sum of squared "
            "errors in the branches, is lowest.",
            formula="variance − Σ w·variance(branch)",
        ),
        Term(
            "charge",
            "What is taken off the gain of a column that has so many possible splits that one "
            "would look good by chance.",
        ),
        Term(
            "adjusted p",
            "How often chance alone would make a split's branches differ so much, by χ² or F. "
            "CHAID ranks by it.",
            formula="p × the ways to merge the categories",
        ),
        Term(
            "missing value",
            "An empty cell, or a word such as NA. CART learns a branch for such rows. ID3 and "
            "C4.5 share them out between the branches.",
            chinese="缺失值",
        ),
    ],
    "Checking a tree": [
        Term(
            "holdout",
            "Rows kept out of training, which show how the tree does on new data.",
            chinese="验证集",
        ),
        Term(
            "overfitting",
            "Fitting the training rows' accidents: their score goes on rising while the holdout's "
            "falls.",
            chinese="过拟合",
        ),
        Term("pruning", "Making a tree smaller, against overfitting.", chinese="剪枝"),
        Term(
            "pre-pruning",
            "Stopping early: a split is made only if it helps the holdout, or is within a limit.",
            chinese="预剪枝",
        ),
        Term(
            "post-pruning",
            "Growing the whole tree, and then cutting off the splits that do not help.",
            chinese="后剪枝",
        ),
        Term(
            "cross-validation",
            "Dividing the rows into folds, and scoring each fold on a tree grown without it.",
            chinese="交叉验证",
        ),
        Term(
            "bootstrap sample",
            "As many rows as there are, drawn from them with replacement. A split is stable if it "
            "wins in most such samples.",
            chinese="自助采样",
        ),
        Term(
            "AUC",
            "The chance that the tree gives a positive row a higher rate than another row. It is "
            "0.5 by chance.",
        ),
        Term(
            "PSI",
            "How far new rows' shares a of the leaves are from training's e.",
            formula="Σ (a − e)·ln(a/e)",
        ),
    ],
    "Segments": [
        Term(
            "positive class",
            "The one whose rate is given. Of two, it is the rarer unless another is chosen.",
            chinese="正例、正类",
        ),
        Term("cut-off", "The rate from which a leaf predicts the positive class."),
        Term(
            "precision",
            "Of the rows that are predicted to have a class, the share that do.",
            chinese="查准率、精确率",
        ),
        Term(
            "recall",
            "Of the rows that have a class, the share that are predicted to.",
            chinese="查全率、召回率",
        ),
        Term("capture", "The share of all positive rows in a leaf and in those with higher rates."),
        Term(
            "lift",
            "How many times commoner a class is in a leaf than in the whole table.",
            formula="the leaf's rate / the overall rate",
        ),
    ],
}

MARKS = {
    "→ yes": "A prediction: these rows are given the class yes",
    "●549": "549 rows of the class ●. The panel's border names the classes",
    "● 61.4% ×2.0": "The rate of the class ●, and its lift: twice the rate in all rows",
    "┄┄┄": "A dashed card is a preview of the split under the cursor, until Enter makes it",
    "#3 Loyal": "Leaf 3, which is named Loyal",
    "▸ 37 leaves": "A folded node. ↓ or Space opens it",
    "{car, …}": "The category car and others. Select the node to read them all",
    "{car +2}": "The category car and two more",
    "(3 of 4)": "A group of three of the column's four categories",
    "✓": "The split that the node has",
    "▾": "The figure that the list is sorted by",
    "known": "The gini and entropy are of the rows whose value is known",
    "tie": "Scores the same as another column; the earlier one goes first",
    "low gain": "Too little gain for the algorithm to take it",
    "chance": "Its many categories would gain as much by chance",
    "n.s.": "Not significant, so CHAID does not take it",
    "heuristic": "A good grouping, which may not be the best",
    "grid": "Only some thresholds were tried, as in a database",
    "✎": "A hand-made split: growing and pruning keep it",
    "!": "The leaf's training and holdout rates differ beyond chance",
    f"({SEEN_LABEL})": "Choices were made with the holdout in sight, which may flatter its score",
    "or ?": "Short for: or missing",
    "✗": "A row that the tree predicts wrongly",
    "12h": "Row 12, which is in the holdout",
}
