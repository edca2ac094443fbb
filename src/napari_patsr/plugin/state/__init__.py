"""What the widgets ask for and compute, as typed values. Nothing here imports Qt or napari."""
