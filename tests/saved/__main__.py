import gzip
import pickle
from pathlib import Path

from sksurv_lite._core.state import FORMAT_VERSION
from tests.models import ALL, fit
from tests.saved import X, Y, answers
from tests.saved.wrapped import fit_wrappers, wrapper_answers


def store(name, contents):
    path = Path(__file__).parent / f"{name}_{FORMAT_VERSION}.pkl.gz"
    if not path.exists():  # what a release stored is never written again
        path.write_bytes(gzip.compress(pickle.dumps(contents, protocol=4), mtime=0))


models = [fit(model, X, Y) for model in ALL]
store("format", [(model, answers(model)) for model in models])
wrappers = fit_wrappers()
store("wrappers", (wrappers, wrapper_answers(**wrappers)))
