"""Trees from scikit-learn, and imitations of other models.

Start with `sklearn_import` or with `surrogate`. scikit-learn itself is never imported here.
"""

from dtcore.interop.sklearn_import import from_sklearn
from dtcore.interop.surrogate import approximate
