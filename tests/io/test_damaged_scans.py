"""Seeded mutations of each scanner's file."""

import numpy as np
import pytest
import scanner_files as files
import tifffile

import napari_patsr as pat

FRAMES = np.random.default_rng(0).integers(-999, 999, (2, 2, 8, 30)).astype(np.int16)
LINE = np.outer(np.arange(8), (3e-4, 0, 0))
WORKSPACE = {
    "s": files.structs(*({"rf": frame, "wl": 700.0 + i} for i, frame in enumerate(FRAMES[0]))),
    "a": "text",
}
AXES = (pat.Axis("z", (0, 1e-3)), pat.Axis("wavelength", (7e-7, 8e-7)))
POSES = {"measurement_spatial_poses": np.outer((0, 1), (0, 0, 1e-3, 0, 1, 0)), "pulse_energy": (1.0, 2.0)}
MASK = np.arange(1, 9, dtype="u8")[None, None]
WRITERS = {
    "cells 5.mat": lambda path: files.save_matlab(path, WORKSPACE, "5"),
    "cells 7.mat": lambda path: files.save_matlab(path, WORKSPACE, "7"),
    "cells 7.3.mat": lambda path: files.save_matlab(path, WORKSPACE, "7.3"),
    "verasonics 5.mat": lambda path: files.save_matlab(path, files.verasonics(FRAMES), "5"),
    "verasonics 7.3.mat": lambda path: files.save_matlab(path, files.verasonics(FRAMES[:1]), "7.3"),
    "kwave.h5": lambda path: files.save_kwave(
        path, "output", (8, 8), 30, p=FRAMES[0, 0].T[None], sensor_mask_index=MASK
    ),
    "ipasc.hdf5": lambda path: files.save_ipasc(path, FRAMES.transpose(2, 3, 1, 0), LINE, (0, 0, 1), **POSES),
    "ours.hdf5": lambda path: pat.write(path, pat.Scan(FRAMES, files.ARC, 4e7, time_offset=-1e-7, axes=AXES)),
    "patato.hdf5": lambda path: files.save_patato(
        path, FRAMES, POWER=np.ones((2, 2)), wavelengths=[700, 800]
    ),
    "scan.msot": lambda path: files.save_ithera(path.parent, [(700 + i % 2, 50, 9, 3 - i) for i in range(4)]),
    "image.ome.tif": lambda path: pat.write(path, pat.Image(FRAMES, pat.Grid((8, 30), 1e-4), axes=AXES)),
    "series.tif": lambda path: [tifffile.imwrite(path, frame, append=True) for frame in FRAMES[0]],
}


@pytest.mark.parametrize("name", WRITERS)
def test_a_damaged_file_opens_or_gets_a_refusal_that_names_it(tmp_path, rng, name):
    WRITERS[name](path := tmp_path / name)
    rig = {"detectors": pat.Ring(0.04), "sampling_rate": 4e7} if name.startswith(("cells", "series")) else {}
    pat.read(path, **rig)
    whole = np.fromfile(path, np.uint8)
    refusals = []
    for turn in range(60):
        content = whole[: rng.integers(len(whole))].copy() if turn % 4 == 0 else whole.copy()
        if turn % 4:  # most bytes of a small HDF5 file are unused zeros
            content[rng.choice(np.flatnonzero(whole), 3)] = rng.choice(list(b"09<\x00\x01\x7f\xff"), 3)
        content.tofile(path)
        try:
            item = pat.read(path, **rig)
            assert isinstance(item, pat.Image) or np.isfinite(item.signals).all()
        except pat.PatsrError as refusal:
            refusals.append(str(refusal))
    assert len(refusals) >= 10
    assert all(text.startswith(name) for text in refusals)
