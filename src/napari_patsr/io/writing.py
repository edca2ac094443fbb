"""Writing by file name."""

from collections.abc import Mapping, Sequence
from typing import Any

from ..analysis.comparison import Comparison
from ..analysis.scores import Scores
from ..analysis.unmixing import AbsorberMaps
from ..core.errors import PatsrError
from ..core.image import Image
from ..core.provenance import Settings
from ..core.scan import Scan
from ..core.transducer import Transducer
from .comparisons import save_comparison_figure
from .figure import Picture, save_figure
from .formats import ipasc, ome
from .maps import save_maps, save_maps_figure
from .paths import HDF5, PICTURES, TIFF, PathLike, atomic_write
from .regions import save_measures, save_regions
from .response_files import save_response
from .tables import save_scores


def write(
    path: PathLike,
    item: Scan | Image | Scores | Settings | Transducer | Comparison | Mapping[str, Any] | Sequence[Any],
    *,
    overwrite: bool = False,
) -> None:
    """Store something. The file appears whole or not at all, and replaces another only with `overwrite`.

    Parameters
    ----------
    path
        The file's name, whose suffix chooses the format. Its folder must exist.
    item
        A scan goes into IPASC HDF5 (.hdf5, .h5), an image into OME-TIFF (.ome.tif), and settings into JSON
        (.json). Scores, alone or by name, go into a table (.csv). Images, alone or by title, also go into
        a figure (.png, .svg, .pdf). A transducer's impulse response goes into a table (.csv).
        What `unmix` returned goes into a figure, or into a file for each map: ``mouse.ome.tif`` stands for
        ``mouse.sO2.ome.tif`` and the others. A list of regions goes into JSON, and the rows of
        `measure_regions` into a table, in nanometres, seconds and millimetres. What `compare_methods`
        returned goes into a table of its runs or into a figure, and its `summary` into a table.
    overwrite
        Whether a file that is already there may be replaced.

    Notes
    -----
    `read` gives a scan or an image back whole. Other programs find each shot's wavelength, time and position
    in the formats' own tags. IPASC has no trigger delay, so they see a record that starts at the laser shot.

    References
    ----------
    Gröhl et al., Photoacoustics 26, 100339 (2022), for IPASC. The OME data model's schema of June 2016.

    Examples
    --------
    >>> image = pat.phantom("two-point")
    >>> pat.write("points.ome.tif", image)
    >>> pat.read("points.ome.tif").grid == image.grid
    True
    """
    is_figure = str(path).lower().endswith(PICTURES)
    if isinstance(item, Comparison):
        if is_figure:
            save_comparison_figure(path, item, overwrite=overwrite)
        else:
            save_measures(path, item.rows, overwrite=overwrite)
        return
    if isinstance(item, list | tuple) and item:
        save_list = save_measures if all(isinstance(row, dict) for row in item) else save_regions
        save_list(path, item, overwrite=overwrite)
        return
    several: Mapping[str, Any] = item if isinstance(item, Mapping) else {"": item}
    kinds = {type(one) for one in several.values()}
    if isinstance(item, Scan):
        with atomic_write(path, HDF5, overwrite=overwrite) as draft:
            ipasc.save(draft, item)
    elif isinstance(item, Settings):
        with atomic_write(path, (".json",), overwrite=overwrite) as draft:
            draft.write_text(item.without_folders(but_models=True).to_json(indent=1) + "\n", encoding="utf-8")
    elif isinstance(item, Transducer):
        save_response(path, item, overwrite=overwrite)
    elif isinstance(item, AbsorberMaps):
        save = save_maps_figure if is_figure else save_maps
        save(path, item, overwrite=overwrite)
    elif kinds == {Scores}:
        save_scores(path, several, overwrite=overwrite)
    elif isinstance(item, Image) and not is_figure:
        with atomic_write(path, TIFF + PICTURES, overwrite=overwrite) as draft:
            ome.save(draft, item)
    elif kinds == {Image}:
        save_figure(path, [Picture(*pair) for pair in several.items()], overwrite=overwrite)
    else:
        raise PatsrError(
            "Only a scan, images, scores, settings, a response, regions or their rows can be written, "
            f"not {type(item).__name__}."
        )
