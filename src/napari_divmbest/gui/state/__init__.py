"""The widget's state and every change that can be made to it. It knows neither Qt nor napari.

`Project` is a list of images, each a `Work`. Layers show it and panels listen to it.
"""
