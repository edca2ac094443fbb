"""One measurement, in a process of its own: a feature, a step, and a scale. It prints JSON."""

import json
import sys
import tracemalloc

from ..timing import LONG, usual_time
from .features import FEATURES


def prepare(feature, scale):
    """Write the inputs, and say how the shell does the job."""
    feature.prepare(scale)
    feature.load()
    return {"command": feature.command}


def python(feature, scale):
    """Time the call, then trace the memory of its arrays in one more."""
    feature.load()
    if (seconds := usual_time(feature.python)) > 3 * LONG:
        return {"seconds": seconds}
    tracemalloc.start()
    feature.python(99)
    return {"seconds": seconds, "arrays": tracemalloc.get_traced_memory()[1]}


def widget(feature, scale):
    """Press the widget's button in a new window, and again if that did not take very long."""
    import napari

    from ..window import beats, idle, press

    feature.load()
    viewer = napari.Viewer()
    viewer.window.resize(1366, 768)
    _, panel = viewer.window.add_plugin_dock_widget("napari-patsr", feature.widget)
    feature.arrange(panel)
    beats(lambda spent: spent > 1.5 and idle(panel))
    presses = [press(panel, lambda: feature.press(panel, 0))]
    if presses[0][0] < LONG:
        presses.append(press(panel, lambda: feature.press(panel, 1)))
    assert not panel.status.styleSheet(), panel.status.text()
    times, stalls, adding = zip(*presses, strict=True)
    return {"first": times[0], "seconds": times[-1], "stall": max(stalls), "adding": max(adding)}


if __name__ == "__main__":
    name, step, scale = sys.argv[1:]
    print(
        json.dumps({"prepare": prepare, "python": python, "widget": widget}[step](FEATURES[name], int(scale)))
    )
