"""The data of a page: an example, or the visitor's files with their reading and settings."""

from markovlik.ui.upload.bar import Example
from markovlik.ui.upload.loading import Loaded, OptionValues, Reader, load
from markovlik.ui.upload.options import Form
from markovlik.ui.upload.sequences import load_data
from markovlik.ui.upload.sources import desk

__all__ = [
    "Example",
    "Form",
    "Loaded",
    "OptionValues",
    "Reader",
    "desk",
    "load",
    "load_data",
]
