import os
import signal

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")

# The tests run side by side, and idle threads of linear algebra would spin on each other's cores.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# A shell starts a background job with Ctrl-C ignored, which the processes that the tests interrupt would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True, scope="session")
def private_cache(tmp_path_factory):
    """The tests neither read nor fill the user's own cache."""
    os.environ["LINKWORK_CACHE"] = str(tmp_path_factory.mktemp("cache"))
