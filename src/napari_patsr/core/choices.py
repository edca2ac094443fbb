"""The names that users choose from. They are here so that ``patsr --help`` can list them at once."""

from typing import Literal

Device = Literal["auto", "cpu", "cuda"]
Family = Literal["two-point", "multi-ellipse", "vasculature"]
Method = Literal["auto", "das", "ubp", "fbp", "dmas", "kspace", "tv", "time-reversal"]
Unknown = Literal["radius", "sound_speed", "time_offset"]
