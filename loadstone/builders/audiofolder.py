"""A folder of sounds."""

from loadstone.builders.folders import FolderBuilder
from loadstone.features import Audio


class AudioFolderBuilder(FolderBuilder):
    """Reads sound files into the column `audio`."""

    column = "audio"
    feature = Audio()
