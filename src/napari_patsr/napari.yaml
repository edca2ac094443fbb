name: napari-patsr
display_name: Photoacoustic tomography
categories: [Image Processing, IO, Simulation]
contributions:
  commands:
    - id: napari-patsr.read
      title: Open a photoacoustic scan
      python_name: napari_patsr.plugin.reader:get_reader
    - id: napari-patsr.simulator
      title: Simulate a scan
      python_name: napari_patsr.plugin.widgets.simulator:SimulatorWidget
    - id: napari-patsr.backprojection
      title: Back-project and autofocus a scan
      python_name: napari_patsr.plugin.widgets.backprojection:BackprojectionWidget
    - id: napari-patsr.correction
      title: Correct a scan or an image with a network
      python_name: napari_patsr.plugin.widgets.correction:CorrectionWidget
    - id: napari-patsr.training
      title: Train a correction model
      python_name: napari_patsr.plugin.widgets.training:TrainingWidget
    - id: napari-patsr.measure
      title: Score and measure an image
      python_name: napari_patsr.plugin.widgets.measure:MeasureWidget
    - id: napari-patsr.two_point
      title: Two points and their scan
      python_name: napari_patsr.plugin.samples:two_point
    - id: napari-patsr.multi_ellipse
      title: Ellipses and their scan
      python_name: napari_patsr.plugin.samples:multi_ellipse
    - id: napari-patsr.vasculature
      title: Vessels and their scan
      python_name: napari_patsr.plugin.samples:vasculature
  readers:
    # No TIFF pattern: it would put a chooser in front of every ordinary TIFF.
    - command: napari-patsr.read
      filename_patterns: ["*.mat", "*.npy", "*.hdf5", "*.h5", "*.txt", "*.csv", "*.tsv", "*.dat"]
      accepts_directories: false
  widgets:
    - command: napari-patsr.simulator
      display_name: Simulator
    - command: napari-patsr.backprojection
      display_name: Back-projection
    - command: napari-patsr.correction
      display_name: Correction
    - command: napari-patsr.training
      display_name: Training
    - command: napari-patsr.measure
      display_name: Measure
  sample_data:
    - command: napari-patsr.two_point
      key: two-point
      display_name: Two points
    - command: napari-patsr.multi_ellipse
      key: multi-ellipse
      display_name: Ellipses
    - command: napari-patsr.vasculature
      key: vasculature
      display_name: Vessels
