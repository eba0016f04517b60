import gzip
import pickle
from pathlib import Path

from sksurv_lite._core.state import FORMAT_VERSION
from tests.models import ALL, CLASSIFIERS, fit
from tests.saved import X, Y, answers
from tests.saved.special import fit_special, special_answers
from tests.saved.wrapped import fit_wrappers, wrapper_answers


def store(name, contents):
    path = Path(__file__).parent / f"{name}_{FORMAT_VERSION}.pkl.gz"
    if not path.exists():  # what a release stored is never written again
        path.write_bytes(gzip.compress(pickle.dumps(contents, protocol=4), mtime=0))


# scikit-learn does not promise that its own classifiers open in a later version.
models = [fit(model, X, Y) for model in ALL if model not in CLASSIFIERS]
store("format", [(model, answers(model)) for model in models])
store("special", [(model, special_answers(model)) for model in fit_special()])
wrappers = fit_wrappers()
store("wrappers", (wrappers, wrapper_answers(**wrappers)))
