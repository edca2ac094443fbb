import dataclasses

import h5py
import numpy as np
import pacfish
import pytest
import tifffile
from skimage.feature import peak_local_max

import napari_patsr as pat
from napari_patsr.io.formats import ipasc


def assert_same(found, expected):
    for field in dataclasses.fields(expected):
        if field.name != "settings":
            assert np.array_equal(getattr(found, field.name), getattr(expected, field.name)), field.name


@pytest.mark.parametrize(
    "detectors",
    [
        pat.Ring(0.0123456789, 5, 7, -300),
        pat.Ring(0.02, 5, offsets=(1e-4, 0, 0, 0, -1e-4)),
        pat.Line(3e-4, 5),
        pat.Detectors(np.eye(5, 2) * 0.01),
    ],
)
@pytest.mark.parametrize(
    ("leading", "axes"),
    [((), ()), ((1,), ()), ((2, 3, 2), ("run", pat.Axis("wavelength", (7e-7, 8e-7, 9e-7)), "z"))],
)
def test_a_scan_comes_back_whole(tmp_path, detectors, leading, axes, rng):
    extras = {
        "time_offset": 1e-6,
        "transducer": pat.Transducer(5e6, 0.5, 1e-3),
        "waves": 3,
        "phase": 90,
        "axes": axes,
        "pulse_energies": 1 + rng.random(leading),
    }
    scan = pat.Scan(rng.random((*leading, 5, 30)), detectors, 40e6, 1480, **extras)
    pat.write(tmp_path / "scan.hdf5", scan)
    assert_same(pat.read(tmp_path / "scan.hdf5"), scan)


@pytest.mark.parametrize("leading", [(), (3,), (2, 1, 4)])
def test_an_image_comes_back_whole(tmp_path, leading, rng):
    image = pat.Image(
        rng.random((*leading, 6, 3)), pat.Grid((6, 3), 1.6e-4, (1e-3, -2e-3)), arbitrary_units=True
    )
    pat.write(tmp_path / "image.ome.tif", image)
    assert_same(pat.read(tmp_path / "image.ome.tif"), image)
    with tifffile.TiffFile(tmp_path / "image.ome.tif") as file:
        assert 'PhysicalSizeX="160' in file.ome_metadata


def test_pacfish_reads_our_scans_and_we_read_its_copy(tmp_path, small_scan):
    pat.write(tmp_path / "ours.hdf5", small_scan)
    theirs = pacfish.load_data(str(tmp_path / "ours.hdf5"))
    assert np.array_equal(theirs.binary_time_series_data[:, :, 0, 0], small_scan.signals)
    for checker in (pacfish.ConsistencyChecker(), pacfish.CompletenessChecker()):
        assert checker.check_acquisition_meta_data(theirs.meta_data_acquisition)
        assert checker.check_device_meta_data(theirs.meta_data_device)
    pacfish.write_data(str(tmp_path / "theirs.hdf5"), theirs)
    scan = pat.read(tmp_path / "theirs.hdf5")
    assert (scan.detectors, scan.sampling_rate) == (small_scan.detectors, 40e6)
    assert np.array_equal(scan.signals, small_scan.signals)


def test_simpas_linear_array_shows_its_grid_of_spots(data):
    scan = pat.read(data / "formats" / "ipasc_simpa.hdf5", sound_speed=1540)
    assert scan.detectors == pat.Line(0.3e-3, 128)
    image = pat.reconstruct(scan)
    spots = peak_local_max(image.data, min_distance=25, num_peaks=16) * image.grid.pixel_size
    for coordinates in spots.T:
        assert np.ptp(np.sort(coordinates).reshape(4, 4), axis=1).max() < 0.5e-3


def test_a_file_with_an_absurd_rate_opens_but_is_not_imaged(data):
    scan = pat.read(data / "formats" / "ipasc_pacfish.hdf5")
    assert (scan.signals.shape, scan.axes[0].name) == ((2, 4, 100), "wavelength")
    with pytest.raises(pat.PatsrError, match="sampling rate"):
        pat.reconstruct(scan)


def test_a_later_version_is_refused(tmp_path, small_scan):
    pat.write(tmp_path / "scan.hdf5", small_scan)
    with h5py.File(tmp_path / "scan.hdf5", "r+") as file:
        file["napari_patsr"][()] = '{"napari-patsr": 99}'
    with pytest.raises(pat.PatsrError, match="Upgrade"):
        pat.read(tmp_path / "scan.hdf5")


def test_writing_never_costs_a_file(tmp_path, small_scan, monkeypatch):
    path = tmp_path / "scan.hdf5"
    path.write_text("precious")
    with pytest.raises(pat.PatsrError, match="already exists"):
        pat.write(path, small_scan)

    def fill_the_disk(draft, _):
        draft.write_text("half")
        raise OSError("No space left on device")

    monkeypatch.setattr(ipasc, "save", fill_the_disk)
    with pytest.raises(pat.PatsrError, match="No space"):
        pat.write(path, small_scan, overwrite=True)
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("scan.hdf5", "precious")]


def test_stored_files_do_not_tell_where_the_scan_was_kept(tmp_path, small_scan):
    (folder := tmp_path / "patient-17").mkdir()
    np.save(folder / "scan.npy", small_scan.signals)
    scan = pat.read(folder / "scan.npy", detectors=small_scan.detectors, sampling_rate=40e6)
    for name, item in (("scan.hdf5", scan), ("image.ome.tif", pat.reconstruct(scan))):
        pat.write(tmp_path / name, item)
        assert b"scan.npy" in (tmp_path / name).read_bytes()
        assert b"patient-17" not in (tmp_path / name).read_bytes()
