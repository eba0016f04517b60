import gzip
import pickle
from pathlib import Path

from sksurv_lite._core.state import FORMAT_VERSION
from tests.models import ALL, fit
from tests.saved import X, Y, answers

models = [fit(model, X, Y) for model in ALL]
saved = pickle.dumps([(model, answers(model)) for model in models], protocol=4)
with (Path(__file__).parent / f"format_{FORMAT_VERSION}.pkl.gz").open("xb") as file:
    file.write(gzip.compress(saved, mtime=0))
