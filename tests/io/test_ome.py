from xml.etree import ElementTree

import dask.array
import numpy as np
import pytest
import tifffile

import napari_patsr as pat

GRID = pat.Grid((6, 3), 1e-4)
WAVELENGTHS = pat.Axis("wavelength", (7e-7, 8.5e-7))
TIMES = pat.Axis("time", (0, 0.5, 1))
SLICES = pat.Axis("z", (0.05, 0.0502, 0.0504, 0.0506))


def written(path, image):
    """Return the pixels and axes that tifffile finds, and the XML's Pixels element."""
    pat.write(path, image)
    again = pat.read(path)
    assert (again.axes, again.shots) == (image.axes, image.shots)
    assert np.array_equal(again.data, np.asarray(image.data))
    with tifffile.TiffFile(path) as file:
        return (
            file.asarray(),
            file.series[0].axes,
            ElementTree.fromstring(file.ome_metadata).find(".//{*}Pixels"),
        )


@pytest.mark.parametrize(
    ("axes", "letters"),
    [
        ((WAVELENGTHS,), "C"),
        ((TIMES,), "T"),
        ((SLICES,), "Z"),
        ((WAVELENGTHS, TIMES), "CT"),
        ((TIMES, SLICES, WAVELENGTHS), "TZC"),
        ((SLICES, WAVELENGTHS, TIMES), "ZCT"),
    ],
)
def test_wavelengths_are_named_channels_times_t_and_positions_z(tmp_path, rng, axes, letters):
    image = pat.Image(rng.random((*(len(axis.values) for axis in axes), 6, 3)), GRID, axes=axes)
    data, found, pixels = written(tmp_path / "a.ome.tif", image)
    assert found == letters + "YX"
    assert np.array_equal(data, image.data)
    planes = pixels.findall("{*}Plane")
    if "C" in letters:
        assert [one.get("Name") for one in pixels.findall("{*}Channel")] == ["700 nm", "850 nm"]
    if "T" in letters:
        assert float(pixels.get("TimeIncrement")) == 0.5
        assert all(float(one.get("DeltaT")) == 0.5 * int(one.get("TheT")) for one in planes)
    if "Z" in letters:
        assert float(pixels.get("PhysicalSizeZ")) == 200
        assert all(float(one.get("PositionZ")) == 50000 + 200 * int(one.get("TheZ")) for one in planes)


def test_frames_that_revisit_their_positions_part_into_t_and_z(tmp_path, rng):
    positions = np.array([1, 1, 2, 2, 3, 3, 1.01, 1.01, 2, 2, 3, 3])[:, None] * 1e-3
    shots = pat.Shots(times=np.arange(24).reshape(12, 2), positions=positions)
    frames = rng.random((12, 2, 6, 3), np.float32)
    image = pat.Image(
        dask.array.from_array(frames, (1, 1, 6, 3)), GRID, axes=("frame", WAVELENGTHS), shots=shots
    )
    data, letters, pixels = written(tmp_path / "a.ome.tif", image)
    assert letters == "TZCYX"
    assert np.array_equal(data[:, 1], frames[[2, 3, 8, 9]])
    assert pixels.get("TimeIncrement") is None
    assert float(pixels.find("{*}Plane[@TheT='2'][@TheZ='1'][@TheC='1']").get("DeltaT")) == 17


def test_other_axes_fold_into_t(tmp_path, rng):
    image = pat.Image(rng.random((3, 2, 4, 6, 3)), GRID, axes=("run", WAVELENGTHS, "repeat"))
    data, letters, _ = written(tmp_path / "a.ome.tif", image)
    assert letters == "TCYX"
    assert np.array_equal(data[:, 1], image.data[:, 1].reshape(12, 6, 3))


def test_a_single_wavelength_names_its_channel(tmp_path):
    image = pat.Image(np.ones((6, 3)), GRID, shots=pat.Shots(wavelengths=532e-9))
    channel = written(tmp_path / "a.ome.tif", image)[2].find("{*}Channel")
    assert (channel.get("Name"), float(channel.get("ExcitationWavelength"))) == ("532 nm", 532)
