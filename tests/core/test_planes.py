import dask.array
import numpy as np
from dask.callbacks import Callback

from napari_patsr.core.planes import batches


def test_reading_a_lazy_stack_leaves_alone_the_callbacks_that_napari_slices_with():
    values = np.arange(24, dtype=np.float32).reshape(3, 2, 4)
    tasks = []
    with Callback(pretask=lambda key, *_: tasks.append(key)):
        ((_, planes),) = batches(dask.array.from_array(values, (1, 2, 4)) + 1, 3)
    assert np.array_equal(planes, values + 1)
    assert not tasks
