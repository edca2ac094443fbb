"""``python -m napari_patsr`` is ``patsr``."""

from .cli.main import main

raise SystemExit(main())
