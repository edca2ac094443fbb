import subprocess
import sys

import numpy as np
import pytest
import skimage.io
from helpers import assert_three_discs, peak

import napari_patsr as pat


def test_simulate_misfocus_and_refocus(patsr):
    patsr(
        "simulate multi-ellipse --seed 4 --ideal --radius 30 --count 300 -o scan.hdf5 --truth truth.ome.tif"
    )
    said = patsr("reconstruct scan.hdf5 --radius 34 --autofocus --truth truth.ome.tif -o image.ome.tif")
    assert "radius 30" in said
    assert "PSNR" in said
    assert pat.compare(pat.read("image.ome.tif"), pat.phantom("multi-ellipse", 4)).correlation > 0.97


def test_train_and_correct(patsr, tiny, monkeypatch):
    monkeypatch.setitem(pat.RECIPES, "fine-tune", {"": tiny})
    patsr("simulate --seed 4 -o scan.hdf5 --truth truth.ome.tif")
    assert "consistent with the data" in patsr(
        "correct scan.hdf5 --radius 50 --truth truth.ome.tif -o image.ome.tif"
    )
    assert pat.compare(pat.read("image.ome.tif"), pat.read("truth.ome.tif")).correlation > 0.97
    rig = "--radius 25 --count 24 --sampling-rate 12 --frequency 2 --waves 3"
    assert "2 rounds done" in patsr(f"train mine {rig} --rounds 2")
    trained = pat.model_card("mine").recipe.rig
    assert (trained.detectors, trained.transducer, trained.waves) == (
        pat.Ring(25e-3, 24),
        pat.Transducer(2e6),
        3,
    )
    assert "unchecked" in patsr("correct image.ome.tif --model mine -o again.ome.tif")


@pytest.mark.usefixtures("files")
def test_train_from_scans_tells_its_stage_and_how_it_ended(patsr):
    said = patsr("train mine --scans scan.hdf5 --minutes 0.01")
    assert said.index("Focusing and calibrating…") < said.index("has the weights of 'universal', unchanged")
    assert pat.model_card("mine").command.endswith("--scans <scans>")


def test_a_picture_under_a_line(patsr):
    picture = np.zeros((40, 60), np.uint8)
    picture[10, 45] = 255
    skimage.io.imsave("spot.png", picture, check_contrast=False)
    assert "pixel size" in patsr("simulate spot.png -o scan.hdf5", status=1)
    patsr("simulate spot.png --pixel-size 0.1 --pitch 0.1 --no-noise -o scan.hdf5")
    patsr("reconstruct scan.hdf5 --width 6 --pixels 60 --center 0 0 --band 0.1 6 -o image.ome.tif")
    assert peak(pat.read("image.ome.tif")) == pytest.approx((1.55e-3, -0.95e-3), abs=1e-5)


def test_the_measured_discs(patsr, data):
    path = data / "measured" / "circular_three_discs.mat"
    assert "--radius" in patsr("reconstruct -o discs.ome.tif", path, status=1)
    patsr("reconstruct --radius 50 --sampling-rate 50 --autofocus -o discs.ome.tif", path)
    assert_three_discs(pat.read("discs.ome.tif"))


def test_refusals(patsr, tmp_path):
    assert "0.04375 mm, outside 0.2 to 1000 mm" in patsr("simulate --radius 0.04375 -o a.hdf5", status=2)
    assert "two-point" in patsr("simulate vessels -o a.hdf5", status=1)
    (tmp_path / "a.hdf5").write_text("precious")
    assert "already exists" in patsr("simulate -o a.hdf5", status=1)
    assert (tmp_path / "a.hdf5").read_text() == "precious"


def test_without_a_display_the_demo_writes_a_new_figure(patsr, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "platform", "linux")
    for name in ("DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(name, raising=False)
    (tmp_path / "patsr-demo.png").write_text("precious")
    assert "Focused (43.75 mm)" in patsr("demo")
    assert (tmp_path / "patsr-demo.png").read_text() == "precious"
    assert skimage.io.imread(tmp_path / "patsr-demo-2.png").std() > 20


def loaded_by(words, modules):
    script = f"""
import atexit, sys
from napari_patsr.cli.main import main
atexit.register(lambda: print("Loaded:", *{modules} & set(sys.modules)))
sys.exit(main({words.split()}))
"""
    said = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout
    return said.splitlines()[-1]


@pytest.mark.parametrize(
    "words",
    [
        "--help",
        "convert scan.hdf5 -o again.hdf5",
        "convert bare.npy --radius 12 --sampling-rate 40 --time-axis 1 --frequency 3 --leave-out 2",
        "convert bare.npy --rig rig.json --leave-out 3",
    ],
)
def test_quick_commands_load_nothing_heavy(patsr, files, words):
    patsr("convert bare.npy --radius 12 --sampling-rate 40 --leave-out 2 --save-rig rig.json")
    heavy = {"napari", "numba", "pydantic", "scipy" if words == "--help" else "scipy.fft"}
    assert loaded_by(words, heavy) == b"Loaded:"


def test_correction_loads_nothing_that_takes_as_long_as_it_does(files):
    slow = {"keras", "napari", "scipy.signal", "scipy.stats"}
    assert loaded_by("correct scan.hdf5 -o corrected.ome.tif", slow) == b"Loaded:"


def test_the_envelope_waits_for_autofocus(patsr, files):
    patsr("reconstruct scan.hdf5 --radius 13 --band 0.1 none --envelope --autofocus --pixels 8 -o a.ome.tif")
    assert pat.read("a.ome.tif").settings.steps[-4:-1] == (
        ("clean", {"band": (0.1e6, None)}),
        ("autofocus", {}),
        ("clean", {"envelope": True}),
    )


def test_raw_binary_is_focused_once_and_its_rig_reused(patsr, small_scan, blobs):
    (small_scan.signals * 1e4).astype("<i2").tofile("scan.bin")
    pat.write("truth.ome.tif", blobs)
    rig = "--dtype int16 --shape 128x-1 --radius-samples 340 --sampling-rate 40"
    rig += " --water-temperature 26.2 --leave-out 4-5"
    patsr(f"reconstruct scan.bin {rig} --autofocus --save-rig rig.json -o a.svg")
    patsr("convert scan.bin --rig rig.json -o scan.hdf5")
    assert pat.read("scan.hdf5").detectors.circle.radius == pytest.approx(12e-3, abs=3e-5)
    patsr("reconstruct scan.hdf5 --truth truth.ome.tif --scores s.csv -o b.ome.tif")
    assert np.loadtxt("s.csv", delimiter=",", skiprows=1, usecols=3) > 0.98


def test_tissue_is_simulated_and_reversed(patsr, blobs):
    pat.write("truth.ome.tif", blobs)
    np.save("labels.npy", np.pad(np.ones((60, 50)), 35))
    tissue = "--labels labels.npy --tissues 1=skin --map-pixel-size 0.15"
    patsr(f"simulate truth.ome.tif --radius 8 --count 128 --ideal {tissue} --wave wave.ome.tif -o s.hdf5")
    patsr(f"reconstruct s.hdf5 --method time-reversal {tissue} -o image.ome.tif")
    assert pat.compare(pat.read("image.ome.tif"), blobs).correlation > 0.98
    assert pat.read("wave.ome.tif").axes[0].name == "time"
